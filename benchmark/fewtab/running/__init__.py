"""From an experiment to stored runs: planning, keys, jobs and workers."""
