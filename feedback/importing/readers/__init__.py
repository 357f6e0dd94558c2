"""Opens each kind of file as a table of rows."""
