"""From a table and a specification to a calibrated model with honest metrics."""
