"""The page of `ecg-mamba app`, and its upload as a Space."""
