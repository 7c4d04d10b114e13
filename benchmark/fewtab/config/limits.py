"""The largest counts that a command accepts. They are limited because a plan is held in memory."""

MAX_REPEATS = 1_000
#: The limit on seeds, support sets, trials and workers.
MAX_COUNT = 10_000
MOST_RUNS = 1_000_000
MAX_SECONDS = 10**8
