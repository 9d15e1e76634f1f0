"""Contamination: how well a model already knows a competition's texts, and whether that goes with its results."""
