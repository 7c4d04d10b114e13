"""Proposes which columns of two tables mean the same. Nothing here changes a table."""
