"""The CPU time by which fits are compared."""

import os
import time


def cpu_seconds() -> float:
    """Of this process and its finished children, such as Stan."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system
