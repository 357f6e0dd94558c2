"""Alerts, and the ways in which they leave the app."""
