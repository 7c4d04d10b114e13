"""What the user asks for: experiment files, their figures and tables, and run options."""
