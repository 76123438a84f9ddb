"""What a text is mainly about, from its words, its vector and its topic shares."""
