"""A run made from a CSV file."""
