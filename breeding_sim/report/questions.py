"""The headline metrics of a study on simulated truth, each with the question that it answers."""

from dataclasses import dataclass

from breeding_sim.report.results import StudyResults

SIGNS = {"higher": 1, "lower": -1, None: 0}


@dataclass(frozen=True)
class Question:
    metric: str
    title: str
    text: str
    measure: str  # completes "It averages 5.1 ± 0.1 …"
    sign: int = 1  # what makes a difference a lead; 0 if neither way is better

    @property
    def axis_label(self) -> str:
        return with_direction(self.title, self.sign)


def with_direction(title: str, sign: int) -> str:
    return title + {1: " (higher is better)", -1: " (lower is better)", 0: ""}[sign]


def questions_of(results: StudyResults) -> list[Question]:
    """Those that the study has scores for, the user's own last."""
    best = f"of the {results.provenance.config.get('top', 'few')} truly best"
    questions = [
        Question("top_genetic", "Varieties", "Which method picks the best varieties?", f"{best} lines"),
        Question("top_additive", "Parents", "Which method picks the best parents?", f"{best} parents"),
        Question(
            "crps_genetic",
            "CRPS of genetic values",
            "Which method estimates genetic values best?",
            "in CRPS",
            sign=-1,
        ),
        *(
            Question(name, name, f"Which method is best on {name}?", f"in {name}", SIGNS[better])
            for name, better in results.own_metrics.items()
        ),
    ]
    return [question for question in questions if question.metric in results.metrics]
