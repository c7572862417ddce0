"""What is learned of a column as its cells stream by."""
