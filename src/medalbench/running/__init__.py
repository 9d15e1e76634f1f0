"""Runs: their spec, one attempt, the run directory, and the executors that place attempts on machines."""
