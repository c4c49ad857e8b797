"""Fit some methods to every dataset of a batch of replicates, and score the fits."""

from pathlib import Path

from breeding_sim.study.cases import read_cases
from breeding_sim.study.estimate_files import write_estimates
from breeding_sim.study.judging import Judge
from breeding_sim.study.prepared_files import read_trials_whole
from breeding_sim.study.recipes import FitRecipe, check_unchanged
from breeding_sim.study.score_files import write_score_shard
from breeding_sim.study.shards import ESTIMATES, parse_span, shard_path
from breeding_sim.study.whole_files import write_whole_fits


def run(span: str, *folders: Path) -> None:
    """Methods share a job only if they need the same datasets."""
    recipes, replicates = FitRecipe.load_all(folders), parse_span(span)
    judges, datasets = [Judge(recipe) for recipe in recipes], recipes[0].datasets
    if datasets.layout == "whole":
        rows = [judges[0].on_whole(*trial) for trial in read_trials_whole(datasets.path, datasets.components)]
        check_unchanged(recipes)
        write_whole_fits(rows, folders[0])
        return
    # Dataset by dataset, because the engines keep what a dataset's fits have in common.
    cases = read_cases(datasets, replicates, with_markers=recipes[0].method.needs_markers)
    by_case = [[judge.on_case(case) for judge in judges] for case in cases]
    check_unchanged(recipes)
    for folder, results in zip(folders, zip(*by_case, strict=True), strict=True):
        scores, estimates = zip(*results, strict=True)
        write_estimates(estimates, shard_path(folder / ESTIMATES, replicates))
        write_score_shard(scores, shard_path(folder, replicates))
