"""A report on the replicates that a run has finished so far. It only reads the store, so the run goes on."""

from contextlib import chdir
from dataclasses import replace
from pathlib import Path

from breeding_sim.data.wording import listed
from breeding_sim.errors import InputError
from breeding_sim.publishing import check_replaceable, publishing
from breeding_sim.report.study_report import write_study_report
from breeding_sim.study.jobs.summarise import results_of, write_scores
from breeding_sim.study.score_files import load_scores
from breeding_sim.study.status import latest_run
from breeding_sim.study.store.layout import PARTIAL, REPORT, SCORES, STORE


def report_so_far(out: Path | str) -> Path:
    """Write the report and scores of the study in `out` so far, in `out/partial`. Return the report's path.

    A replicate counts once every method has been scored on it in every scenario, so comparisons stay paired.
    """
    (_, recipe), store = latest_run(Path(out)), Path(out).resolve() / STORE
    if not recipe:
        raise InputError(f"The latest run in {out} was of `simulate`, which has no report.")
    if not (spans := recipe.finished_spans(store)):
        raise InputError(f"No replicate in {out} has been scored for every method and scenario yet.")
    target = store.parent / PARTIAL
    check_replaceable(target, "report", [REPORT, SCORES])
    with publishing(target, "report") as staging, chdir(store):
        write_scores(recipe, staging, spans)
        results = results_of(recipe, load_scores(staging), spans)
        count = f"{sum(map(len, spans)):,} of {recipe.study.replicates:,} replicates"
        numbers = listed(f"{span[0]}{f'–{span[-1]}' * (len(span) > 1)}" for span in spans)
        caution = (
            f"This is a partial report, of the {count} that had finished: {numbers}. Those that fit quickly "
            "finish first, and stopping a study when its verdict looks resolved makes a false winner more "
            "likely."
        )
        titled = replace(
            results, title=f"{results.title} (partial: {count})", cautions=[caution, *results.cautions]
        )
        write_study_report(titled, recipe.study.analyses, staging)
    return Path(out) / PARTIAL / REPORT
