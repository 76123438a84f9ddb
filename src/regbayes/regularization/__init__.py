"""RegBayes for any model: constraints on a weighted sample of its posterior, or in its E-step."""
