"""The breeding goal of livestock.yaml, as a yearly statistic."""


def merit(stages):
    """`stages` holds this year's population of each step."""
    herd = stages["herd"]
    return (herd.values("milk") + 0.5 * herd.values("fertility")).mean()
