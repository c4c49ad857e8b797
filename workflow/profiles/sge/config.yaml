# Submit every job to Grid Engine. The command waits for its job, and deletes it when interrupted.
executor: cluster-sync
# The trap keeps the shell in place, so that Snakemake does not kill the command before it has done so.
cluster-sync-submit-cmd: >-
  trap : INT; qsub -sync y -N breeding-sim -V -cwd -S /bin/sh -j y -o logs/
  -l h_rt=0:{resources.runtime}:0,mem_free={resources.mem_mb}M
# Each retry asks for more time and memory.
retries: 3
# Seconds that a shared file system may take to show a new file.
latency-wait: 120
# All but Snakemake's cache of sources, which would need a writable home folder on every node.
shared-fs-usage:
  [input-output, persistence, software-deployment, software-deployment-cache, sources, storage-local-copies]
