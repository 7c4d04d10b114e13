"""Using a method on DataFrames, outside any experiment."""
