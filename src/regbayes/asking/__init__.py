"""Ask a language model on an OpenAI-compatible server. Nothing here runs unless one is named."""
