rule founders:
    """One chromosome of the bank."""
    output:
        "{folder}/{part}.npz",
    params:
        folders=plan.folders_of,
    log:
        LOG,
    wildcard_constraints:
        folder=f"founders-{KEY}",
        part=r"\d+",
    resources:
        **RESOURCES,
    shell:
        JOB


rule prepare:
    """The genotypes, matrices and phenotypes from which folds are cut."""
    input:
        plan.inputs_of,
    output:
        "{folder}/{part}.json",
    params:
        folders=plan.folders_of,
    log:
        LOG,
    wildcard_constraints:
        folder=f"source-{KEY}",
        part="data",
    resources:
        **RESOURCES,
    shell:
        JOB


rule decompose:
    """The principal components of those genotypes."""
    input:
        plan.inputs_of,
    output:
        "{folder}/{part}.npz",
    params:
        folders=plan.folders_of,
    log:
        LOG,
    wildcard_constraints:
        folder=f"source-{KEY}",
        part="components",
    resources:
        **RESOURCES,
    shell:
        JOB


rule simulate:
    """A batch of breeding programmes."""
    input:
        plan.inputs_of,
    output:
        "{folder}/trials/{part}.parquet",
    params:
        folders=plan.folders_of,
    log:
        LOG,
    wildcard_constraints:
        folder=f"source-{KEY}",
        part=SPAN,
    priority: earliest_replicates_first
    resources:
        **RESOURCES,
    shell:
        JOB
