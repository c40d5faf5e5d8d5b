# The project's settings. None are needed.
