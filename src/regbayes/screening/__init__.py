"""What the corpus says of the rules: their matches, support, conflicts and topics."""
