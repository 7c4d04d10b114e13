"""Where jobs run: local worker processes, or a Ray cluster."""
