"""Turns a request into cells, and works out which of their runs are still to be made."""
