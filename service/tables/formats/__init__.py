"""From a file to a table of untyped cells, with one module for each format."""
