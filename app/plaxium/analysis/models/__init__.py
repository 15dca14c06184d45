"""What a study's model predicts, and how simulated people scatter round that."""
