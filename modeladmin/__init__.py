"""The pages, API, admin and command that add, switch and remove models."""
