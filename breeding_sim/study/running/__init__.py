"""The processes that run a plan, on this machine or on a cluster."""
