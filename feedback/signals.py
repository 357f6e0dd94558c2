from django.dispatch import Signal

# Sent inside the writing transaction with `workspace_id`, `created` and `edited` (record ids).
text_changed = Signal()

# Sent after records have been deleted, so that indexes can drop every trace of them.
erased = Signal()
