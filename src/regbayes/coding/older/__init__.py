"""How models that earlier releases saved give their codes. Only the loader imports this."""
