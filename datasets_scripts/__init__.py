"""One Hugging Face builder for each database. Each also runs as `python -m`."""
