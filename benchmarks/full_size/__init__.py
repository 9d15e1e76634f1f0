"""Preparing downloads that have the real competitions' shapes."""
