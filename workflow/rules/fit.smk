rule fit:
    """The scores and estimates of one or several methods on a batch of replicates."""
    input:
        plan.inputs_of,
    output:
        "{folder}/{part}.parquet",
    params:
        folders=plan.folders_of,
    log:
        LOG,
    wildcard_constraints:
        folder=f"source-{KEY}/fits/[^/]+",
        part=SPAN,
    priority: earliest_replicates_first
    resources:
        **RESOURCES,
    shell:
        JOB


# Users' metrics of those estimates.
use rule fit as measure with:
    wildcard_constraints:
        folder=f"source-{KEY}/fits/[^/]+/metrics/[^/]+",
        part=SPAN,
