"""Users' own tables: reading files, inferring types, and warning of leakage."""
