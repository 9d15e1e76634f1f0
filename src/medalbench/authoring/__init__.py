"""Making a competition from a table or a folder of files."""
