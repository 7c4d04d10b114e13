"""Methods with one planted fault each, which PLANTED names. Each keeps its method's name."""

import os
import time
from dataclasses import replace

import numpy as np

from fewtab_baselines.linear import Linear as SoundLinear
from fewtab_methods.tabtoken import TabToken as SoundTabToken


def planted(fault):
    return os.environ.get("PLANTED") == fault


class Linear(SoundLinear):
    def fit(self, train, context):
        if planted("shuffled labels"):
            train = replace(train, y=np.random.default_rng(context.seed).permutation(train.y))
        return super().fit(train, context)


class TabToken(SoundTabToken):
    def schedule(self, validated):
        sound = super().schedule(validated)
        return replace(sound, epochs=0) if planted("no fine-tuning") and not validated else sound

    def network(self, stack, train, contexts):
        if planted("tokens not loaded"):
            contexts = [replace(context, pretrained=None) for context in contexts]
        return super().network(stack, train, contexts)

    def fit_many(self, trains, contexts):
        if planted("a crash") and any(context.seed % 50 == 0 for context in contexts):
            raise RuntimeError("planted")
        started = time.perf_counter()
        for predict in super().fit_many(trains, contexts):
            yield spoilt(predict) if planted("one point less") else predict
        if planted("twice as slow"):
            time.sleep(time.perf_counter() - started)


def spoilt(predict):
    """A few rows get their classes rotated: enough to cost about a point of accuracy."""

    def wrong(rows):
        answers = predict(rows)
        if answers.ndim == 2:
            chosen = np.random.random(len(rows)) < 0.015
            answers[chosen] = np.roll(answers[chosen], 1, axis=1)
        return answers

    return wrong
