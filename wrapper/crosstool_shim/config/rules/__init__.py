"""Applies rules and advice: data in, rewritten arguments and a trace out."""
