"""Recording the files, folders, modules and environment variables that a plugin reads."""
