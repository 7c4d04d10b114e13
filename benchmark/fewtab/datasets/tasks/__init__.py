"""Official OpenML tasks: a table, its target and its splits."""
