"""The report of an experiment with many datasets, which opens with ratings."""
