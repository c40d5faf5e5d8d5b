"""shim.yaml, the variables that override it, and the rules."""
