"""Loading files and folders, once."""
