"""Finds leaks that let a method score from memory: copies, groups, time and identifiers."""
