"""Watching a run: its counts by cell, and its participants one by one."""
