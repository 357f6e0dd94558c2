"""Model versions, and their deployments in workspaces."""
