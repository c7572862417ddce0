"""The forms that a prediction's request and reply take. They need no web framework, so a worker can use them."""
