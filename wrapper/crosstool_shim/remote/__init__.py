"""Clients for shared caches and for remote execution. Nothing here may fail a build."""
