"""Running jobs on SLURM, under whatever policies a cluster has."""
