"""Posting studies at recruiters, and paying or crediting people, through the recruiters' own APIs."""
