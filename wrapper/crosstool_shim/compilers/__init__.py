"""All that is known of compilers. Each has a folder, and a line in `registry`."""
