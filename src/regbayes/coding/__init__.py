"""The coder: which codes each text has, in which passages, and why."""
