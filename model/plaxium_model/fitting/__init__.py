"""Least-squares estimates of a model's parameters from cell means, with their uncertainty."""
