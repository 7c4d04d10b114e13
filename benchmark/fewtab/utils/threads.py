"""Methods run on one thread: sums then round alike, and small tables are quicker so."""

#: Libraries read these when they are first imported.
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "MKL", "OPENBLAS")}
