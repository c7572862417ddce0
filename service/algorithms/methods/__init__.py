"""One specification per method: its parameters, its description and the parts that it picks."""
