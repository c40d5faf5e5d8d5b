"""A compile that missed, run as its stages: only those that changed, and in parallel."""
