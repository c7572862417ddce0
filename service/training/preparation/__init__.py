"""From a stored dataset to the matrix and the folds that a job trains on."""
