import pytest
import rtdl_revisiting_models as rtdl
import torch
from torch.nn import functional as F

from fewtab import Column, nn
from fewtab.nn import layers
from fewtab.nn.transformer import Attention, Layer

COLUMNS = [Column("a"), Column("b"), Column("c", ("x",)), Column("d", ("x", "y", "z"))]


def randomised(module):
    """Random values everywhere, so that a bias of zero or a gain of one hides no fault."""
    torch.manual_seed(0)
    for parameter in module.parameters():
        parameter.data.normal_(0, 0.3)
    return module.eval()


@torch.no_grad()
def copy(theirs, ours, model):
    theirs.weight.copy_(ours.weight[model].T if ours.weight.ndim == 3 else ours.weight[model])
    theirs.bias.copy_(ours.bias[model])


@torch.no_grad()
def copy_attention(theirs, ours, model):
    weights, biases = ours.project.weight[model].T.chunk(3), ours.project.bias[model].chunk(3)
    for linear, weight, bias in zip(
        (theirs.W_q, theirs.W_k, theirs.W_v), weights, biases, strict=True
    ):
        linear.weight.copy_(weight)
        linear.bias.copy_(bias)
    copy(theirs.W_out, ours.output, model)


def test_attention_matches_rtdl():
    ours = randomised(Attention(nn.Stack([0, 1]), nn.Layout()))
    theirs = rtdl.MultiheadAttention(d_embedding=64, n_heads=8, dropout=0.0)
    copy_attention(theirs, ours, 1)
    x = torch.randn(2, 6, 5, 64)
    torch.testing.assert_close(ours(x)[1], theirs(x[1], x[1]), atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_ft_transformer_matches_rtdl():
    stack = nn.Stack([0, 1])
    top = nn.ClsTransformer(stack, nn.Layout(), 3)
    ours = randomised(nn.Network(nn.Tokenizer(stack, COLUMNS, 64, bias=True), top))
    theirs = rtdl.FTTransformer(
        n_cont_features=2,
        cat_cardinalities=[3, 5],
        d_out=3,
        n_blocks=3,
        d_block=64,
        attention_n_heads=8,
        attention_dropout=0.08,
        ffn_d_hidden=None,
        ffn_d_hidden_multiplier=4 / 3,
        ffn_dropout=0.3,
        residual_dropout=0.1,
    ).eval()
    tokens, biases = ours.tokenizer.weight[1].split([2, 3, 5]), ours.tokenizer.bias[1].split(2)
    theirs.cls_embedding.weight.copy_(top.cls[1])
    for embedding, weight in zip(
        [theirs.cont_embeddings, *theirs.cat_embeddings.embeddings], tokens, strict=True
    ):
        embedding.weight.copy_(weight)
    theirs.cont_embeddings.bias.copy_(biases[0])
    theirs.cat_embeddings.bias.copy_(biases[1])
    for block, layer in zip(theirs.backbone.blocks, top.layers, strict=True):
        copy_attention(block["attention"], layer.attention, 1)
        copy(block["ffn"].linear1, layer.feed_forward.expand, 1)
        copy(block["ffn"].linear2, layer.feed_forward.output, 1)
        copy(block["ffn_normalization"], layer.between, 1)
        if "attention_normalization" in block:
            copy(block["attention_normalization"], layer.before, 1)
    copy(theirs.backbone.output.normalization, top.norm, 1)
    copy(theirs.backbone.output.linear, top.head, 1)
    numbers, codes = torch.randn(2, 7, 2), torch.randint(3, (2, 7, 2))
    torch.testing.assert_close(
        ours(numbers, codes)[1], theirs(numbers[1], codes[1]), atol=1e-4, rtol=1e-4
    )
    assert sum(p.numel() for p in ours.parameters()) == 2 * sum(
        p.numel() for p in theirs.parameters()
    )


def test_tabtokens_layer_has_one_norm_after_both_residuals():
    model = randomised(nn.MeanTransformer(nn.Stack([0]), nn.Layout(layers=1), 2))
    (layer,), x = model.layers, torch.randn(1, 4, 5, 64)
    y = x + layer.attention(x)
    hidden = layer.feed_forward.expand(y)
    assert hidden.shape[-1] == 170
    y = y + layer.feed_forward.output(hidden[..., :85] * hidden[..., 85:].relu())
    y = F.layer_norm(y, [64], layer.after.weight[0], layer.after.bias[0])
    expected = y.mean(dim=2).relu() @ model.head.weight[0] + model.head.bias[0]
    torch.testing.assert_close(model(x), expected, atol=1e-4, rtol=1e-4)


def test_a_layer_has_table_17s_three_dropouts():
    rates = [
        m.rate for m in Layer(nn.Stack([0]), nn.Layout()).modules() if isinstance(m, nn.Dropout)
    ]
    assert rates == [0.08, 0.3, 0.1]


def test_tokens_start_uniform_within_one_over_root_k():
    weight = nn.Tokenizer(nn.Stack([0]), [Column(str(i)) for i in range(200)], 64).weight
    assert 0.124 < weight.abs().max() <= 0.125
    assert weight.std().item() == pytest.approx(0.125 / 3**0.5, rel=0.02)


def test_dropout_is_unbiased_and_independent_across_models_calls_and_places():
    dropout = nn.Dropout(nn.Stack([0, 1]), 0.3)
    first, second = dropout(torch.ones(2, 200_000)), dropout(torch.ones(2, 200_000))
    assert first.unique().tolist() == pytest.approx([0, 1 / 0.7])
    assert first.mean().item() == pytest.approx(1, abs=0.005)
    correlations = torch.corrcoef(torch.stack([*first, *second, first[0].roll(1)]))
    assert (correlations - torch.eye(5)).abs().max() < 0.01
    assert torch.equal(dropout.eval()(second), second)


def test_ctr_by_hand():
    # Class 0 has its centre at (1, 0), class 1 at (0, 2), and class 2 has no rows.
    instances = torch.tensor([[[0.0, 0], [2, 0], [0, 0], [0, 1], [0, 5]]])
    membership = F.one_hot(torch.tensor([[0, 0, 1, 1, 1]]), 3).float()
    assert nn.ctr(instances, membership).item() == pytest.approx((1 + 1 + 4 + 1 + 9) / 5)


def test_a_residual_block_that_adds_nothing_passes_its_input_on():
    network, x = nn.ResNet(nn.Stack([0]), 3, 2).eval(), torch.randn(1, 5, 3)
    for block in network.blocks:
        block[4].weight.data.zero_()
        block[4].bias.data.zero_()
    torch.testing.assert_close(network(x), network.head(network.first(x)))


@pytest.mark.parametrize("bias", [True, False])
def test_a_product_in_parts_gives_the_same_outputs_and_gradients(monkeypatch, bias):
    linear, x = nn.Linear(nn.Stack([0, 1, 2]), 3, 5, bias), torch.randn(3, 8, 6, 3)

    def outputs_and_gradients():
        y = linear(x)
        return y, *torch.autograd.grad(y.square().sum(), list(linear.parameters()))

    whole = outputs_and_gradients()
    monkeypatch.setattr(layers, "_parts", lambda rows, weight: 4)
    torch.testing.assert_close(outputs_and_gradients(), whole)


def test_only_a_gpu_cuts_a_product_and_only_into_equal_parts():
    def parts(device, rows):
        weight = torch.empty(2, 64, 128, device=device, requires_grad=True)
        return layers._parts(torch.empty(2, rows, 64, device=device), weight)

    assert [parts("meta", rows) for rows in (10, 17 * 1024, 17 * 1022, 17 * 1023)] == [1, 16, 2, 1]
    assert parts("cpu", 17 * 1024) == 1
