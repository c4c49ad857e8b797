# `breeding-sim run` starts this workflow. So does, in the checkout:
#
#     snakemake --cores 2 --config study=wheat replicates=4 out=results/wheat
#
# The planning is in breeding_sim/study/, and docs/studies.md describes the stages.
from snakemake.utils import min_version

min_version("9.27")

from breeding_sim.study.running.snakefile import plan_for_snakefile
from breeding_sim.study.store.layout import STORE

plan = plan_for_snakefile(
    config, is_main_process=workflow.is_main_process, dry_run=workflow.output_settings.dryrun
)


workdir: plan.out / STORE


rule all:
    input:
        plan.outputs(),


include: "workflow/rules/common.smk"
include: "workflow/rules/simulate.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/publish.smk"
