from django.dispatch import Signal

# Sent inside the writing transaction with `workspace_id`, `created` and `edited` (record ids).
text_changed = Signal()

# Sent after records have been deleted, so that indexes can drop every trace of them.
erased = Signal()

# Sent when the worker has stopped work on an import, whatever became of it.
import_ended = Signal()
