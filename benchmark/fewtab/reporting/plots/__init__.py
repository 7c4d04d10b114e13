"""The reports' pictures."""
