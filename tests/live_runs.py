"""Starting `breeding-sim run` as a user would, and interrupting it."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

CLI = [sys.executable, "-P", "-c", "from breeding_sim.cli.app import main; main()"]


def start_run(study, out, *options, **env):
    return subprocess.Popen(
        [*CLI, "run", study, "--out", out, *options],
        env=os.environ | {name: str(value) for name, value in env.items()},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        # A test runner started in the background has SIGINT ignored, and would hand that down.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def finish(launcher):
    _, messages = launcher.communicate(timeout=1200)
    assert launcher.returncode == 0, messages
    return messages


def output_of(*command):
    return subprocess.check_output(command, text=True)


def wait_until(condition, launcher=None):
    deadline = time.monotonic() + 600
    while not (value := condition()):
        assert launcher is None or launcher.poll() is None, launcher.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return value


def processes_in(folder):
    """Those with a file open there. All that a job starts inherit its log, wherever they then go."""
    return [
        process
        for process in psutil.process_iter(["open_files"])
        if process.pid != os.getpid()
        and any(Path(file.path).is_relative_to(folder) for file in process.info["open_files"] or ())
    ]


def managers_of(launcher):
    """The launcher, its supervisor and Snakemake."""
    (supervisor,) = psutil.Process(launcher.pid).children()
    return [psutil.Process(launcher.pid), supervisor, *supervisor.children()]


def kill_at_once(processes):
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
