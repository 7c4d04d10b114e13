"""Downloads of tables, OpenML's tasks and suites, and methods' weights."""
