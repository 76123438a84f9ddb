"""The sweep, the loop around it, and inference for new documents."""
