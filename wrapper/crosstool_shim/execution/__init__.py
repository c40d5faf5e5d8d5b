"""Runs steps. It knows no compiler."""
