"""The largest counts that a command takes. A plan is held in memory, and so must be bounded."""

MAX_REPEATS = 1_000
#: Of seeds, support sets, trials or workers.
MAX_COUNT = 10_000
MOST_RUNS = 1_000_000
MAX_SECONDS = 10**8
