"""Statistics: from runs and grading reports to the benchmark's figures, and comparisons between them."""
