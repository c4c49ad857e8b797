"""The CPU time by which fits are compared."""

import os
import time

from breeding_sim.model.shared_work import reused_seconds


def cpu_seconds() -> float:
    """Of this process and its finished children, such as Stan.

    Work that a fit takes over from an earlier one counts again, so each costs what it would alone.
    """
    times = os.times()
    return time.process_time() + times.children_user + times.children_system + reused_seconds()
