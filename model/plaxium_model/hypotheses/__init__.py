"""Models that generalise by averaging over sets of items: intervals, number concepts and taxonomies."""
