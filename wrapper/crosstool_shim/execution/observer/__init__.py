"""Watches a tool and all that it starts, to learn what they read and wrote."""
