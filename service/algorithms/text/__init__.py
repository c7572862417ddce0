"""From a column of sentences to a few numbers: hashed terms, and a linear model of them."""
