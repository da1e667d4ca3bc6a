"""Pieces of text into records and events: recognise each line, read it, give it its trace, and keep it once."""
