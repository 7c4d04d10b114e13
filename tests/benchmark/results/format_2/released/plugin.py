"""A plugin with a pre-training, whose stored runs have no record of what it read."""

import numpy as np

from fewtab import Method


class Drawn(Method):
    def pretrain(self, upstream, context):
        return {"shares": np.bincount(upstream.y) / len(upstream)}

    def fit(self, train, context):
        answer = np.random.default_rng(context.seed).dirichlet(context.source().state["shares"] + 1)
        return lambda rows: np.tile(answer, (len(rows), 1))
