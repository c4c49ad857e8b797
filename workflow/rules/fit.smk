rule fit:
    """One method's scores on a batch of replicates."""
    input:
        plan.inputs_of,
    output:
        "{folder}/{part}.parquet",
    log:
        LOG,
    wildcard_constraints:
        folder=f"source-{KEY}/fits/[^/]+",
        part=SPAN,
    shell:
        JOB
