"""Finding compilers, and what is known about them."""
