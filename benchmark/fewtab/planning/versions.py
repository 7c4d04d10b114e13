"""The versions of the parts of the harness that can change a score.

Raising a version makes every cell that uses that part stale. The golden tests fail until the right
one is raised. A change in rounding alone needs no new version.
"""

VERSIONS = {
    "splits": 1,  # which rows and columns go where
    "preprocessing": 1,  # imputing, scaling and encoding
    "seeding": 1,  # each run's seed, and how a method is called
    "scoring": 1,  # the built-in metrics
    "estimators": 1,  # `fit_estimator`, `scale_of`, the tables' methods, the scikit-learn adapter
    "nn": 1,  # all of `fewtab.nn`
    "tuning": 1,  # the search
}


def passed_through(uses_nn: bool, tuned: bool) -> dict[str, int]:
    used = {"nn": uses_nn, "tuning": tuned}
    return {part: VERSIONS[part] for part in sorted(VERSIONS) if used.get(part, True)}
