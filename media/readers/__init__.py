"""From files to text and vectors. Nothing here knows of Django."""
