"""Records as files that are safe to open and that import back unchanged."""
