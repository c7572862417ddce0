"""From a table and a specification to a calibrated model with out-of-fold metrics."""
