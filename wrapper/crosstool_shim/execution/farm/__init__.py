"""Remote execution of stages."""
