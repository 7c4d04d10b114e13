"""How rows and columns are split, and the preprocessing that all methods share."""
