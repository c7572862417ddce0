"""How the rows of a table depend on each other, and what follows for the split and the features."""
