"""Pieces of text into raw records: recognise each line, give it its trace, and keep it once."""
