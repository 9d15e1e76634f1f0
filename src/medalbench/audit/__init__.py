"""Whether a result was earned: rule audits, plagiarism, leaks, familiarity, and bundles that others can verify."""
