"""What runs in the training process. It reads one folder and writes a model into it."""
