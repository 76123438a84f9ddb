"""Fits whose corpus waits on disk, in this process or on a cluster."""
