"""Finding methods, metrics and other plugins, by entry point, module or file."""
