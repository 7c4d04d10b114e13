"""The largest counts that a command takes. A plan is held in memory, and so must be bounded."""

MOST_REPEATS = 1_000
#: Of seeds, support sets, trials or workers.
MOST_OF_A_KIND = 10_000
MOST_RUNS = 1_000_000
MOST_SECONDS = 10**8
