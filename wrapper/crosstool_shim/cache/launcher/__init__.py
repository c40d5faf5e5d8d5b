"""Records from which the C launcher replays a call without starting Python."""
