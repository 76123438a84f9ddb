"""What a passage mentions. Each source of evidence has a file, and `weights.py` weighs them."""
