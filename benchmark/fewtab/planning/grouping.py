"""Which of an experiment's datasets a request's groups stand for."""

import logging
from collections.abc import Collection
from dataclasses import replace

from fewtab.config import groups
from fewtab.config.experiment import Experiment
from fewtab.config.options import Request
from fewtab.planning.settings import ResolvedSetting

log = logging.getLogger(__name__)


def with_members(
    request: Request,
    named: list[str],
    experiment: Experiment,
    listed: list[ResolvedSetting],
    pairs: Collection[str],
) -> Request:
    """Give a request the datasets of the `named` groups. `pairs` names the catalogue's pairs.

    On validation rows, a held-out task runs only if the user names it or `group:held-out`.
    """
    picked = [one for one in listed if one.name in request.settings] or listed
    datasets = [*dict.fromkeys(name for one in picked for name in one.listed.datasets)]
    design, pairs = experiment.design_datasets, {*pairs, *experiment.pairs}
    if request.score_on == "validation" and design and {*datasets} - {*design}:
        whole = [] if named or request.datasets else [groups.PREFIX + groups.DEVELOPMENT]
        given, named = named, [*map(_kept_to_development, named), *whole]
        if named != given:
            log.info("Only the development tasks are scored on validation rows.")
    found = (name for text in named for name in groups.members(text, datasets, design, pairs))
    return replace(request, group_members=tuple(found))


def _kept_to_development(text: str) -> str:
    stated = {groups.DEVELOPMENT, groups.HELD_OUT} & {*groups.names_in(text)}
    return text if stated else f"{text}:{groups.DEVELOPMENT}"
