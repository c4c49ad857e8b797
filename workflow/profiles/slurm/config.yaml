# Submit every job to SLURM. breeding-sim adds the account, the partition, and each job's time and memory.
executor: slurm
# Each retry asks for more time and memory.
retries: 3
# Seconds that a shared file system may take to show a new file.
latency-wait: 120
# One call of squeue covers all jobs.
seconds-between-status-checks: 10
# All but Snakemake's cache of sources, which would need a writable home folder.
shared-fs-usage:
  [input-output, persistence, software-deployment, software-deployment-cache, sources, storage-local-copies]
