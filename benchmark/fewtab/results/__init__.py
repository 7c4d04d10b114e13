"""Stored cells: their schema, files, provenance and migrations."""
