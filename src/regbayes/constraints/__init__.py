"""Rules as constraints on the posterior: the contract, the compiler and weight learning."""
