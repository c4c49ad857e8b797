rule founders:
    """A batch of the bank's chromosomes, named by the last."""
    input:
        plan.inputs_of,
    output:
        "{folder}/{part}.npz",
    params:
        arguments=plan.arguments_of,
    log:
        LOG,
    wildcard_constraints:
        folder=f"founders-{KEY}",
        part=r"\d+",
    priority: plan.priority_of
    resources:
        **RESOURCES,
    shell:
        JOB


# A batch of breeding programmes.
use rule founders as simulate with:
    output:
        "{folder}/trials/{part}.parquet",
    wildcard_constraints:
        folder=f"source-{KEY}",
        part=SPAN,


# The markers, matrices and records from which folds are cut.
use rule founders as prepare with:
    output:
        "{folder}/{part}.json",
    wildcard_constraints:
        folder=f"source-{KEY}",
        part="data",


# The principal components of those markers.
use rule founders as decompose with:
    wildcard_constraints:
        folder=f"source-{KEY}",
        part="components",
