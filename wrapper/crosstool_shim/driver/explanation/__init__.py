"""What was decided for a call and why, for people and for programs."""
