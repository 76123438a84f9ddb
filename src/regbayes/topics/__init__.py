"""Topic models that follow a codebook."""
