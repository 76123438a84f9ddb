"""Read the tables, documents and codebooks that users bring, and write those that they take."""
