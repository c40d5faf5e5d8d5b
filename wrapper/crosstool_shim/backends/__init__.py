"""One module a compiler: arguments in, steps out."""
