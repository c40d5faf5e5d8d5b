"""The cache of steps. It knows no compiler."""
