"""Stored results, and the checks that they still hold."""
