import math

import pytest
import torch
from torch.nn import functional as F

from fewtab import nn
from fewtab_methods.tabtoken import regularisers

# On a line: class 0 at 0 and 2, class 1 at 4, class 2 at 10. Class 3 has no rows.
POINTS = torch.tensor([[[0.0], [2], [4], [10]]])
MEMBERSHIP = F.one_hot(torch.tensor([[0, 0, 1, 2]]), 4).float()
ALL_HARD = -((16 + 100) + (4 + 64) + (9 + 36) + (81 + 36)) / 2 / 4


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("hardest", -(16 + 4 + 9 + 36) / 4),
        ("all-hard", ALL_HARD),
        ("ctr-hard", (1 + 1) / 4 + ALL_HARD),
        ("triplet", (math.log1p(math.exp(2 - 4)) + math.log1p(math.exp(2 - 2))) / 2),
    ],
)
def test_by_hand(name, value):
    assert regularisers.BY_CLASS[name](POINTS, MEMBERSHIP).item() == pytest.approx(value)


def test_supcon_by_hand_skipping_the_anchor_with_no_positive():
    points = torch.tensor([[[5.0, 0], [0.6, 0.8], [0, 2]]])  # cosines 0.6, 0 and 0.8
    expected = (math.log1p(math.exp(-0.6 / 0.07)) + math.log1p(math.exp(0.2 / 0.07))) / 2
    assert regularisers.supcon(points, MEMBERSHIP[:, :3]).item() == pytest.approx(expected, 1e-5)


def test_info_nce_by_hand():
    points = torch.tensor([[[2.0, 0], [0, 3]]])
    assert regularisers.info_nce(points, points).item() == pytest.approx(math.log1p(math.exp(-1)))


@pytest.mark.parametrize("name", regularisers.BY_CLASS)
@pytest.mark.parametrize("rows", [1, 2])
def test_a_batch_of_one_class_has_finite_gradients(name, rows):
    points = torch.ones(1, rows, 3, requires_grad=True)
    regularisers.BY_CLASS[name](points, MEMBERSHIP[:, :rows]).backward()
    assert points.grad.isfinite().all()


def test_corruption_replaces_its_share_of_cells():
    codes = torch.arange(4000)[None, :, None]
    batch = nn.Batch(torch.full((1, 4000, 2), 9.0), codes, torch.zeros(1, 4000), None)
    numbers, changed = regularisers.corrupt(nn.Stack([0]), batch, 0.3)
    assert (numbers != 9).float().mean() == pytest.approx(0.3, abs=0.02)
    assert numbers[numbers != 9].std() == pytest.approx(1, abs=0.05)
    assert (changed != codes).float().mean() == pytest.approx(0.3, abs=0.02)
