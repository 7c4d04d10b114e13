"""The arena's pairs of tables, by group, for the measurements in this folder."""

from fewtab.config import experiment
from fewtab.datasets.catalogue.entries import catalogue

GROUPS = ("development", "held-out", "all")


def pairs_of(group):
    arena = experiment.read(experiment.locate("arena"))
    pairs = [name for name in arena.datasets if catalogue()[name].is_pair]
    development = [name for name in pairs if name in arena.design_datasets]
    held_out = [name for name in pairs if name not in development]
    return dict(zip(GROUPS, (development, held_out, pairs), strict=True))[group]
