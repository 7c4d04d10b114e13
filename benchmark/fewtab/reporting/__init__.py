"""Reports and exports, from stored results alone."""
