"""Which rows of a text file or a sheet are the header, and which are data."""
