"""From predictions to scores: metrics, checks on predictions, and diagnostics."""
