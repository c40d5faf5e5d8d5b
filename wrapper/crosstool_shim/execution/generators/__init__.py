"""Generated headers: bringing them up to date, and keeping their writers and readers apart."""
