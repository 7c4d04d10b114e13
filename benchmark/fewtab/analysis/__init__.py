"""Everything that a report shows, computed once from stored results."""
