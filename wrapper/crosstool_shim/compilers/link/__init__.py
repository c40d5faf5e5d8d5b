"""Links: what their inputs hold, and the driver and runtimes that this calls for."""
