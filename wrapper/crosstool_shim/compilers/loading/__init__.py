"""Finds libraries and symbols as the linker and the loader do, and never loads or runs the file in question."""
