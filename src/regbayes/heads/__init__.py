"""Supervision: heads that turn labels into one potential per document and topic."""
