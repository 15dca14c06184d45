"""Simulated participants that go through the real pages."""
