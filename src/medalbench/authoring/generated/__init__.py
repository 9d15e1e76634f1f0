"""Competitions that are simulated from a secret key."""
