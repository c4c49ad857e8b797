"""The queue as an executor plugin of Snakemake's. A job runs its rule's command, and no second Snakemake."""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.executors.remote import RemoteExecutor
from snakemake_interface_executor_plugins.settings import CommonSettings

from breeding_sim.study.running.slurm.queue import Queue, Task
from breeding_sim.study.store.layout import RUN_NAME

common_settings = CommonSettings(non_local_exec=True, implies_no_shared_fs=False, job_deploy_sources=False)


class Executor(RemoteExecutor):
    def __post_init__(self) -> None:
        self._queue = Queue(
            Path.cwd(),
            Path(RUN_NAME).read_text(encoding="utf-8"),
            poll_seconds=self.workflow.remote_execution_settings.seconds_between_status_checks,
            latency_seconds=self.workflow.execution_settings.latency_wait,
        )

    def run_job(self, job: Any) -> None:
        [output], [log] = map(str, job.output), map(str, job.log)
        task = Task(
            job.name, job.shellcmd, list(map(str, job.input)), output, log, dict(job.resources.items())
        )
        self.report_job_submission(SubmittedJobInfo(job, aux={"task": task}), register_job=False)

    async def check_active_jobs(self, active_jobs: list[Any]) -> AsyncIterator[SubmittedJobInfo]:
        self.next_seconds_between_status_checks = 1  # to submit what is new; the queue times its own polls
        if active_jobs:
            self._queue.advance([job.aux["task"] for job in active_jobs])
        for job in active_jobs:
            task = job.aux["task"]
            if not task.ended:
                yield job
            elif task.cause:
                self.report_job_error(job, cause=task.cause)
            else:
                self.report_job_success(job)

    def cancel_jobs(self, active_jobs: list[Any]) -> None:
        """The supervisor cancels them by name, which works even if this process is killed."""
