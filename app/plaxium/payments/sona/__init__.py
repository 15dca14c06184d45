"""Credit in SONA, granted from the server."""
