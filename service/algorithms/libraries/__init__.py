"""Training by other libraries, converted to our predictors. Imported late, so that serving never loads them."""
