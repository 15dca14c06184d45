"""The published means, and whether a study repeats one of their experiments."""
