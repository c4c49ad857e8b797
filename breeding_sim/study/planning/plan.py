"""The jobs that a command still has to run.

Snakemake is shown only these. Its own test of what is out of date goes by modification times, which a
copied folder loses, and which say nothing of settings or code.
"""

from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from breeding_sim.data.wording import listed
from breeding_sim.files import write_text
from breeding_sim.settings import Settings
from breeding_sim.study.planning.costs import Cost
from breeding_sim.study.store.layout import LOGS, PLAN, name_of


class Stage(StrEnum):
    """Each is a Snakemake rule."""

    FOUNDERS = "founders"
    SIMULATE = "simulate"
    PREPARE = "prepare"
    DECOMPOSE = "decompose"
    FIT = "fit"
    MEASURE = "measure"
    SUMMARISE = "summarise"
    EXPORT = "export"


BATCHED_STAGES = (Stage.SIMULATE, Stage.FIT, Stage.MEASURE)  # whose jobs each take a span of replicates
TITLES = {
    Stage.FOUNDERS: "Founder chromosomes",
    Stage.SIMULATE: "Simulations",
    Stage.PREPARE: "Genotypes and phenotypes",
    Stage.DECOMPOSE: "Principal components",
    Stage.FIT: "Fits",
    Stage.MEASURE: "Your metrics",
    Stage.SUMMARISE: "Scores and report",
    Stage.EXPORT: "Output files",
}


class Job(Settings):
    """Paths are relative to the store."""

    stage: Stage
    folders: tuple[Path, ...]  # each holds a recipe; several methods can share a job
    part: str  # a span of replicates or of chromosomes, "data", "components" or "all"
    output: Path  # the last file that the job writes
    after: tuple[Path, ...] = ()  # outputs of the jobs that must end first
    cost: Cost
    first_replicate: int = 0  # that needs it

    @property
    def folder(self) -> Path:
        """The one that Snakemake knows the job by."""
        return self.folders[-1]

    @property
    def name(self) -> str:
        """For the user, such as `fit A-REML, replicates 1-20`."""
        if self.stage in (Stage.FIT, Stage.MEASURE):
            names = listed(dict.fromkeys(map(name_of, self.folders)), most=3)
            return f"{self.stage} {names}, replicates {self.part}"
        parts = {Stage.FOUNDERS: f", chromosomes {self.part}", Stage.SIMULATE: f", replicates {self.part}"}
        return f"{self.stage}{parts.get(self.stage, '')}"

    @cached_property
    def log(self) -> Path:
        return Path(LOGS, self.folder, f"{self.output.stem}.log")


class Plan(Settings):
    out: Path
    jobs: tuple[Job, ...]
    cores: int = 1

    def outputs(self) -> list[str]:
        return [str(job.output) for job in self.jobs]

    def by_stage(self) -> dict[Stage, list[Job]]:
        jobs = {stage: [job for job in self.jobs if job.stage == stage] for stage in Stage}
        return {stage: jobs[stage] for stage in Stage if jobs[stage]}

    def job_of(self, wildcards: Any) -> Job:
        return self._by_wildcards[wildcards.folder, wildcards.part]

    def inputs_of(self, wildcards: Any) -> list[str]:
        """The input function of every Snakemake rule."""
        return [str(path) for path in self.job_of(wildcards).after]

    def arguments_of(self, wildcards: Any) -> list[str]:
        job = self.job_of(wildcards)
        return [job.part, *map(str, job.folders)]

    def priority_of(self, wildcards: Any) -> int:
        """The earliest replicates go first, so that an unfinished study holds whole ones."""
        return -self.job_of(wildcards).first_replicate

    def save(self, store: Path) -> None:
        write_text(store / PLAN, self.model_dump_json())

    @classmethod
    def load(cls, store: Path) -> Self:
        return cls.model_validate_json((store / PLAN).read_bytes())

    @cached_property
    def _by_wildcards(self) -> dict[tuple[str, str], Job]:
        return {(str(job.folder), job.output.stem): job for job in self.jobs}
