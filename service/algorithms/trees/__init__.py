"""The binned tree engine: bin once, then grow any number of trees from row indices and weights."""
