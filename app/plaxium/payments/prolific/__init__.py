"""Prolific's API: post a study, review its submissions, and pay."""
