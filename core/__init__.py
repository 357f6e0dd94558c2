"""Plumbing that every app shares and that knows nothing of workspaces or feedback."""
