"""Command lines as typed arguments."""
