"""What is stored about each participant, read for exports and for monitoring."""
