rule fit:
    """The scores and estimates of one or several methods on a batch of replicates."""
    input:
        plan.inputs_of,
    output:
        "{folder}/{part}.parquet",
    params:
        arguments=plan.arguments_of,
    log:
        LOG,
    wildcard_constraints:
        folder=f"source-{KEY}/fits/[^/]+",
        part=SPAN,
    priority: plan.priority_of
    resources:
        **RESOURCES,
    shell:
        JOB


# Users' metrics of those estimates.
use rule fit as measure with:
    wildcard_constraints:
        folder=f"source-{KEY}/fits/[^/]+/metrics/[^/]+",
        part=SPAN,
