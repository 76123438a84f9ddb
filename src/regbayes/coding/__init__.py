"""The coder, which gives each document its codes."""
