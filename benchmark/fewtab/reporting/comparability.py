"""The stored cells that a report cannot set beside the others."""

from collections import defaultdict
from collections.abc import Iterator

from fewtab.reporting.information import mixed_versions
from fewtab.reporting.views import Views
from fewtab.results import selection
from fewtab.results.schema import Results
from fewtab.utils.words import listed

UNPAIRED = "other data, splits or protocol than {}, so no test"
UNRANKED = "other repeats or training rows than {}, so a test on the runs in common and no rank"


def not_comparable(results: Results) -> Iterator[str]:
    """A line for each method, setting and reason."""
    views = Views(selection.shown(results))
    for setting in views.results.settings:
        view, datasets = views.leading(setting), defaultdict(list)
        for key in (key for key in view.scores if key not in view.ranked):
            dataset, method = key
            reason = UNRANKED if key in view.comparable else UNPAIRED
            leader = view.anchors[dataset].method
            other = "the setting has now" if leader == method else leader
            datasets[method, reason.format(other)].append(dataset)
        for (method, reason), names in datasets.items():
            yield f"{method} on {listed(names)} ({setting}): {reason}."
        yield from (f"{setting}: {sentence}" for sentence in mixed_versions(view))
