# Run every job on this machine, one to a core.
executor: local
# A local disk shows a file as soon as it is written.
latency-wait: 0
