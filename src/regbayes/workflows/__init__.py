"""Whole tasks, built from the estimators: checking a codebook, and the demo."""
