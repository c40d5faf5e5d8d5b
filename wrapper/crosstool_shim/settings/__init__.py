"""shim.yaml and the variables that override it."""
