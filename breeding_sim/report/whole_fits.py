"""The section on a cross-validation study's fits to all records."""

import pandas as pd

from breeding_sim.data.wording import counted
from breeding_sim.model.fit import Status
from breeding_sim.report.results import FoldedData
from breeding_sim.report.sections import Section, Table, Text
from breeding_sim.report.wording import with_error

_CAPTION = (
    "The sample variance of the recorded individuals' additive values, over joint posterior draws: its mean "
    "± its sd. A method without draws has none."
)


def whole_fits_section(data: FoldedData) -> Section:
    if not data.whole_methods:
        return Section("Fits to all records", [])
    fits = data.whole_fits.drop(columns="trace")
    stable = fits["status"] == Status.OK
    shown = pd.DataFrame(
        {
            **({"Scenario": fits["scenario"]} if fits["scenario"].nunique() > 1 else {}),
            "Trial": fits["trial"],
            "Method": fits["method"].map({method.name: method.label for method in data.whole_methods}),
            "Additive variance": pd.Series(map(with_error, fits["variance"], fits["sd"])).where(
                fits["variance"].notna()
            ),
            "Heritability": fits["heritability"].round(3),
            "CPU seconds": fits["cpu_seconds"].round(2),
            "Status": fits["status"],
            "Message": fits["message"],
        }
    )
    count = Text(f"Of {counted(len(fits), 'fit')}, {stable.sum()} ended stable.", caution=not stable.all())
    return Section("Fits to all records", [count, Table("whole_fits", _CAPTION, fits, shown, folded=True)])
