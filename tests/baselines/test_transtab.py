from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import PreTrainedTokenizerFast
from transtab import build_classifier

from fewtab import Column, Context, Pretrained, Table, Target, nn
from fewtab_baselines.transtab import TransTab
from fewtab_baselines.transtab.network import WORD_VECTORS

COLUMNS = Column("age"), Column("net pay"), Column("job", ("cook", "vet")), Column("in", ("a b",))
ROWS = Table(
    np.float32([[0.5, -1], [2, 0], [-1, 1]]),
    np.int64([[2, 2], [3, 2], [3, 2]]),
    COLUMNS,
    np.array([0, 1, 1]),
    Target("y", ("no", "yes")),
)
SMALL = TransTab(width=8, heads=2, fit_epochs=0)


def outputs(network, rows):
    return network.eval()(torch.tensor(rows.numbers)[None], torch.tensor(rows.codes)[None])[0]


@pytest.mark.filterwarnings("ignore:enable_nested_tensor")
@pytest.mark.parametrize("names", [("age", "net pay", "job", "in"), ("age",), ("job", "in")])
def test_it_gives_what_the_package_gives_on_the_same_rows_as_text(tiny_weights, names):
    """The package reads its tokenizer from the working directory, where there is one."""
    file = str(TransTab.weights[0].path)
    PreTrainedTokenizerFast(tokenizer_file=file).save_pretrained("transtab/tokenizer")
    theirs = build_classifier(
        ["job", "in"],
        ["age", "net pay"],
        hidden_dim=8,
        num_attention_head=2,
        ffn_dim=16,
        device="cpu",
    ).eval()
    rows = ROWS.select(names)
    ours = SMALL.network(nn.Stack([0]), rows, [])
    state = {f"model.{name}": value for name, value in theirs.state_dict().items()}
    ours.load_state_dict(
        state | {"words": ours.words, WORD_VECTORS: state[WORD_VECTORS][ours.words]}
    )
    text = {"age": [0.5, 2, -1], "net pay": [-1, 0, 1], "job": ["cook", "vet", "vet"], "in": "a b"}
    expected, _ = theirs(pd.DataFrame(text)[list(names)])
    torch.testing.assert_close(outputs(ours, rows).diff(), expected)


def test_a_missing_or_unknown_level_is_as_no_column(tiny_weights):
    state = SMALL.model_copy(update={"epochs": 1}).pretrain(ROWS, Context(0))
    context = Context(1, pretrained=Pretrained(state, ROWS.columns, ROWS.target))
    holes = replace(ROWS, codes=np.int64([[0, 2], [1, 2], [0, 2]]))
    without = ROWS.select(["age", "net pay", "in"])
    np.testing.assert_allclose(
        SMALL.fit(ROWS, context)(holes), SMALL.fit(without, context)(without), atol=1e-6
    )


def test_weights_carry_over_by_word_and_the_head_only_to_the_same_target(tiny_weights):
    upstream = SMALL.network(nn.Stack([0]), ROWS, [])
    state = {name: value.numpy() for name, value in upstream.state_dict().items()}
    context = Context(0, pretrained=Pretrained(state, ROWS.columns, ROWS.target))
    # New words come before and between the old ones in the vocabulary.
    wider = replace(ROWS, columns=(*COLUMNS[:3], Column("in", ("a b", "c d", "fix"))))
    same, other = (
        SMALL.network(nn.Stack([1]), replace(wider, target=Target(name, ("no", "yes"))), [context])
        for name in "yz"
    )
    assert len(same.words) > len(upstream.words)
    torch.testing.assert_close(outputs(same, ROWS), outputs(upstream, ROWS))
    moved = {n for n, value in other.state_dict().items() if not value.equal(same.state_dict()[n])}
    assert moved == {WORD_VECTORS, "model.clf.fc.weight", "model.clf.fc.bias"}


def test_heads_must_divide_the_width():
    with pytest.raises(ValueError, match="multiple of heads"):
        TransTab(width=10)
