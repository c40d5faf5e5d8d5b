"""Clients for shared caches. Nothing here may fail a build."""
