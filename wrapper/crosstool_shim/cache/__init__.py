"""Results of steps, and the conditions under which they hold."""
