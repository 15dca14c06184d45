"""The web servers that `plaxium serve` runs."""
