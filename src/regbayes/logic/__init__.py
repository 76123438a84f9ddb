"""The rule language: its grammar, syntax tree, printing, checking and meaning."""
