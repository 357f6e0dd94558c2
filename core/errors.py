"""Errors whose messages are written for the person who asked."""


class Refused(Exception):
    """Raised when a step cannot be taken now. The message says why."""


class Inadvisable(Refused):
    """Raised when a step can be taken only if a person insists."""
