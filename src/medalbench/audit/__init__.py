"""Whether a result was earned: rules, a model as judge, plagiarism and familiarity."""
