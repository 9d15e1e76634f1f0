"""Metrics: pure functions of the truth and the predictions, which the contract has already checked and aligned."""
