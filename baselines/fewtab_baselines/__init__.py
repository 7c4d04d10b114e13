"""The baselines and reference rows, one module each."""
