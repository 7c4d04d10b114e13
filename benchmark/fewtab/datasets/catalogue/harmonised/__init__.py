"""Pairs of public tables whose columns are brought into agreement by a short function.

Which columns mean the same is model-labelled, and was checked against their ranges and levels.
"""

from fewtab.datasets.catalogue.harmonised import health, markets, society
from fewtab.datasets.catalogue.harmonised.recipes import RECIPES

__all__ = ["RECIPES", "health", "markets", "society"]
