"""Where the last build's time went, from the journal."""
