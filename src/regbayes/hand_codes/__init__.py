"""Read the codes and tones that people gave, and write the sheets that they fill in."""
