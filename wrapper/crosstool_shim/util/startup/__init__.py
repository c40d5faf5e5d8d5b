"""Lighter forms of what Python's own start-up makes slow. Together they save about a quarter of a small miss.

The type checker sees the standard library's originals.
"""
