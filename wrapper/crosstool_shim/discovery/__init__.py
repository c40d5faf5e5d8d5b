"""What a compile depends on: the key that is known before it runs, and the evidence that it leaves."""
