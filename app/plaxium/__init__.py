"""Online experiments on inductive reasoning."""
