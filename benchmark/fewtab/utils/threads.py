"""Methods run on one thread, so that sums always round alike. It is also faster on small tables."""

#: Libraries read these when they are first imported.
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "MKL", "OPENBLAS")}
