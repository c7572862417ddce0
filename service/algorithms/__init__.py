"""Arrays in, arrays out: trees, sampling, the ensemble loops and the catalogue of methods."""
