"""Summaries, predictions, charts, import and export."""
