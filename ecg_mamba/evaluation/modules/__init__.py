"""Local metrics for the `evaluate` library."""
