"""Where and with what other requests a prediction runs."""
