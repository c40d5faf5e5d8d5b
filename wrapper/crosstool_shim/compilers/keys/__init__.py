"""A compile's key, and the dependencies that watching it can't show."""
