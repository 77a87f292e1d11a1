"""Classifiers and the mass detector."""
