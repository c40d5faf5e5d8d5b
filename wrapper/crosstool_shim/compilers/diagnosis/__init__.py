"""Looks into a failure. None of it is imported while commands succeed."""
