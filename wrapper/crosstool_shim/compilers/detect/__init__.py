"""Finding compilers, and telling their kinds."""
