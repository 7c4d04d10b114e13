"""Downloads from OpenML and UCI, each in a child process with a deadline."""
