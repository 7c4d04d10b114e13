"""Making a plan's runs: jobs, their scheduler, tuning and the executors."""
