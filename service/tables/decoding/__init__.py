"""What a cell means, given its column's schema."""
