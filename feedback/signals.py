from django.dispatch import Signal

# Sent inside the writing transaction with `workspace_id`, `created` and `edited` (record ids).
text_changed = Signal()
