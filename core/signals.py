"""Signals that let apps take part in a command's start."""

from django.dispatch import Signal

# Sent with `using` when a command starts and finds no migration to apply, so that Django sends
# no post_migrate. Every command waits for the receivers, which must be quick.
already_migrated = Signal()
