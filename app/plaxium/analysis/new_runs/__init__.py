"""Making a run together with its registered prediction."""
