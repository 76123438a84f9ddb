"""Model codes: labels from a language model or any other doubtful source, as a noisy rater."""
