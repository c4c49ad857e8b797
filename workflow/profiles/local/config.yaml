# Run every job on this machine, one to a core.
executor: local
# A local disk shows a file as soon as it is written.
latency-wait: 0
# All but Snakemake's cache of sources, which would need a writable home folder.
shared-fs-usage:
  [input-output, persistence, software-deployment, software-deployment-cache, sources, storage-local-copies]
