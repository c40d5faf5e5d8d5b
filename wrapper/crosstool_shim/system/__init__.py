"""The process, its environment and its files."""
