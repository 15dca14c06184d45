"""Tables, the database engine and migrations."""
