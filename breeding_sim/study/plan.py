"""The jobs that a command still has to run.

Snakemake is shown only these. Its own test of what is out of date goes by modification times, which a
copied folder loses, and which say nothing of settings or code.
"""

from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from breeding_sim.files import write_text
from breeding_sim.settings import Settings
from breeding_sim.study.costs import Cost
from breeding_sim.study.store import LOGS

PLAN = "plan.json"


class Stage(StrEnum):
    """Each is a Snakemake rule, and a module of `breeding_sim.study.jobs`."""

    FOUNDERS = "founders"
    SIMULATE = "simulate"
    PREPARE = "prepare"
    DECOMPOSE = "decompose"
    FIT = "fit"
    MEASURE = "measure"
    SUMMARISE = "summarise"
    EXPORT = "export"


TITLES = {
    Stage.FOUNDERS: "Founder chromosomes",
    Stage.SIMULATE: "Breeding programmes",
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
    part: str  # a chromosome's number, a span of replicates, "data", "components" or "all"
    output: Path  # the last file that the job writes
    after: tuple[Path, ...] = ()  # outputs of the jobs that must end first
    cost: Cost

    @property
    def folder(self) -> Path:
        """The one that Snakemake knows the job by."""
        return self.folders[-1]

    @property
    def log(self) -> Path:
        return Path(LOGS, self.folder, f"{self.part}.log")


class Plan(Settings):
    out: Path
    jobs: tuple[Job, ...]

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

    def folders_of(self, wildcards: Any) -> list[str]:
        return [str(folder) for folder in self.job_of(wildcards).folders]

    def save(self, store: Path) -> None:
        write_text(store / PLAN, self.model_dump_json())

    @classmethod
    def load(cls, store: Path) -> Self:
        return cls.model_validate_json((store / PLAN).read_bytes())

    @cached_property
    def _by_wildcards(self) -> dict[tuple[str, str], Job]:
        return {(str(job.folder), job.part): job for job in self.jobs}
