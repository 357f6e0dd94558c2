"""What is done to a text before it is stored. Nothing here knows of Django."""
