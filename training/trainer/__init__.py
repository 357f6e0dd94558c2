"""The training process, which reads one folder and writes a model into it."""
