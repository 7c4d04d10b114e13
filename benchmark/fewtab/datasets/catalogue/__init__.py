"""The named datasets: their entries, files and fingerprints."""
