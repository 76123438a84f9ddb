"""Text as the models see it: tokens, a vocabulary and shards."""
