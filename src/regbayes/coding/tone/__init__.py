"""The tone of each given code: praise, complaint or neutral. Imported only where it is on."""
