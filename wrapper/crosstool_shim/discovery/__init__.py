"""Finding out what a finished compile depended on."""
