"""A run's means, Bayes factors and stopping rule, and their charts and report."""
