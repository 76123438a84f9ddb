"""Propose themes from what passages mean: for a first frame, and for what a frame misses."""
