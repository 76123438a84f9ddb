"""Shares of a corpus with their intervals, by group, and agreement between codes."""
