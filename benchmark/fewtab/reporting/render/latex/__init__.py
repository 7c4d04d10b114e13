"""What goes into a paper: tables and figures to `\\input`, the set-up in words, and references."""
