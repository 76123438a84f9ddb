"""A study: several questions, their respondents and waves, and the tables that a client expects."""
