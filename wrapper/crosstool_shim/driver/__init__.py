"""One compiler call, from its words to its exit status."""
