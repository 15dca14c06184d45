"""A run's data as files."""
