from django.dispatch import Signal

# Sent when a process with a worker is about to end on request, with its tasks unfinished.
worker_stopping = Signal()
