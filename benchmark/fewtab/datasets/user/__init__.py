"""Users' own tables: reading files and inferring types."""
