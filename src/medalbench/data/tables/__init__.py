"""Reading a table as a person saved it."""
