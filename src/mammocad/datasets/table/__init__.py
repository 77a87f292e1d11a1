"""A user's table of features: its columns, its patients and its labels."""
