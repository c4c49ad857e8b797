"""Studies: their specification, the plan of jobs, the store of results, and the launcher."""
