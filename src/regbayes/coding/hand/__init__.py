"""What the coder learns from hand codes."""
