"""The estimators that read text: `Coder`, and the topic models, which code in the same way."""
