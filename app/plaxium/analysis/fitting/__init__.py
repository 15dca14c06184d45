"""Fitting the models to runs, to files of means and to the paper's data."""
