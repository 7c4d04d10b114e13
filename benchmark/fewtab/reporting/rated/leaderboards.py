"""A report's leaderboards, with the anchor that the experiment or the user chose."""

from functools import cached_property

from fewtab.reporting.rated.leaderboard import Leaderboard
from fewtab.reporting.sections import further_views
from fewtab.reporting.view import View
from fewtab.reporting.views import Views
from fewtab.results import selection
from fewtab.results.narrowing import EVERYTHING, Choice, narrowed
from fewtab.results.schema import Results


class Leaderboards:
    """Each is computed when first asked for."""

    def __init__(self, results: Results, views: Views, choice: Choice = EVERYTHING) -> None:
        """`views` shows the cells that `choice` took from `results`."""
        self._results, self.views, self.choice = results, views, choice
        #: One for each setting, with or without scores.
        self.every = [views.leading(setting) for setting in views.results.settings]
        only_data = results.description.only_data
        self.has_scores = not only_data and any(view.scores for view in self.every)

    @cached_property
    def leading(self) -> Leaderboard:
        """Over all settings, in each dataset's leading metric."""
        return self.of(self.every)

    @cached_property
    def further(self) -> dict[str, Leaderboard]:
        """In each further metric that was asked for, by its title."""
        views = self.views
        return {
            metric.title: self.of([views.of(view.setting, metric) for view in self.every])
            for metric in views.asked
            if any(any(further_views(views, view, [[metric]])) for view in self.every)
        }

    def of(self, views: list[View]) -> Leaderboard:
        """One of `views` must have a score."""
        baseline = next(view.against for view in views if view.scores)
        return Leaderboard(views, self._shown, self._anchor or baseline)

    @cached_property
    def _shown(self) -> Results:
        return selection.shown(self._results)

    @cached_property
    def _anchor(self) -> str | None:
        """The method of `--against`, under its stored name, or else the experiment's."""
        if self.choice.against is None:
            return self._results.description.rated_against
        alone = narrowed(self._shown, Choice(methods=[self.choice.against]))
        return next(iter(alone.settings.values())).methods[0]
