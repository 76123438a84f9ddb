"""Models that learn latent structure and a max-margin predictor on it together."""
