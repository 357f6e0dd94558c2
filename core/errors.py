"""Errors whose messages are written for the person who asked."""


class Refused(Exception):
    """The step cannot be taken now. The message says why."""


class Inadvisable(Refused):
    """The step can be taken if a person insists."""
