"""`breeding-sim prune`."""

from typing import Annotated

import typer

from breeding_sim.cli.study_options import Out, Seed


def prune(
    studies: Annotated[
        list[str], typer.Argument(metavar="STUDY...", help="Every study whose results in DIR should stay.")
    ],
    out: Out = None,
    seed: Seed = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete what is listed.")] = False,
) -> None:
    """List, or delete, stored results that a study no longer uses.

    They were made with other settings, or with earlier code. The report and the scores are left alone.
    """
    from rich.filesize import decimal

    from breeding_sim.data.wording import counted
    from breeding_sim.study import pruning
    from breeding_sim.study.study_files import default_out, load_study

    loaded = [load_study(study, seed=seed) for study in studies]
    entries = (pruning.prune if delete else pruning.stale_entries)(loaded, out or default_out(studies[0]))
    for entry in entries:
        print(f"{decimal(entry.size):>10}  {entry.folder}")
    stale = f"{counted(len(entries), 'stale folder')}, {decimal(sum(entry.size for entry in entries))}"
    print(f"Deleted {stale}." if delete else f"{stale}.{' Add --delete to remove them.' * bool(entries)}")
