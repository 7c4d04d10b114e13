"""The formats in which blocks are written. In each of them, a user's text stays text."""
