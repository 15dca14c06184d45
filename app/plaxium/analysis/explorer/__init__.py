"""The explorer: from typed examples to each model's generalisation curves."""
