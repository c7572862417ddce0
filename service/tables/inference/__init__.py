"""From a file's cells to its schema and profile. A table is inferred once, when it is uploaded."""
