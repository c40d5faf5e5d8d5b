"""Files, processes, signals and other plumbing. Nothing here knows of a compile."""
