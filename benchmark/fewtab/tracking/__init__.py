"""Regression tracking: comparing with a baseline, and the nightly run with its history."""
