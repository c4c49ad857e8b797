# These write outside the store, where Snakemake must delete nothing. So their output is only a receipt.


rule summarise:
    """scores.parquet, report.html, tables/ and figures/."""
    input:
        plan.inputs_of,
    output:
        "{folder}/{part}.done",
    params:
        arguments=plan.arguments_of,
    log:
        LOG,
    wildcard_constraints:
        folder=f"summary-{KEY}",
    resources:
        **RESOURCES,
    shell:
        JOB


# years.csv, and on request trials/.
use rule summarise as export with:
    wildcard_constraints:
        folder=f"export-{KEY}",
