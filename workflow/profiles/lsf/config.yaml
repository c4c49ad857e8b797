# Submit every job to LSF. The command waits for its job, and deletes it when interrupted.
executor: cluster-sync
# The trap keeps the shell in place, so that Snakemake does not kill the command before it has done so.
cluster-sync-submit-cmd: >-
  trap : INT; bsub -K -J breeding-sim -o logs/lsf-%J.out -n 1
  -W {resources.runtime} -M {resources.mem_mb}MB -R "rusage[mem={resources.mem_mb}MB]" <
# Each retry asks for more time and memory.
retries: 3
# Seconds that a shared file system may take to show a new file.
latency-wait: 120
# All but Snakemake's cache of sources, which would need a writable home folder on every node.
shared-fs-usage:
  [input-output, persistence, software-deployment, software-deployment-cache, sources, storage-local-copies]
