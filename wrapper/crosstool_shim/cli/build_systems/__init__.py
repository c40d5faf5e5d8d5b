"""The files through which build systems call the shim."""
