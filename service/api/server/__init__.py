"""A serving process: its parts, its start and end, and its siblings."""
