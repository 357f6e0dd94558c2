"""Shows what a local model makes of a text, token by token."""
