"""Convex solvers that the models share. They know arrays, and nothing of estimators."""
