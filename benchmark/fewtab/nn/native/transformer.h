// One model's transformer layer, on a few rows at a time so that its activations stay in the cache.
#pragma once
#include <numeric>

#include "activations.h"
#include "attention.h"
#include "layers.h"

struct LayerSizes {
  Int models, rows, tokens, width, heads, head_width, hidden, activation;

  Int inner() const { return heads * head_width; }
  // For each token: queries, keys and values, attention's output, the feed-forward block's input
  // and expansion, and the last norm's input.
  Int kept() const { return 4 * inner() + 2 * width + padded(2 * hidden); }
};

// Dropout's factors: where each model's window starts in a sequence, which is null without dropout.
struct Mask {
  const float* sequence;
  const Int* offsets;
  const float* at(Int model, Int position) const {
    return sequence ? sequence + offsets[model] + position : sequence;
  }
};

// Each token as a number (models, rows, tokens) times its column's vector (models, tokens, width).
// Both are null where the tokens have no such form.
struct Factors {
  const float *numbers, *vectors;
};

struct LayerTensors {
  Parameters before, project, merge, between, expand, contract, after;
  Mask on_weights, on_attention, on_hidden, on_feed_forward;
  Factors factors;
};

// y = x * mask + add, where `add` may be null.
static inline void drop(Int count, const float* x, const float* mask, const float* add, float* y) {
  along(count, [=](Int j, auto left) {
    store(y + j, fused(load(x + j, left), load(mask + j, left), add ? load(add + j, left) : Vec{}), left);
  });
}

struct TransformerLayer : LayerSizes {
  const LayerTensors& tensors;
  const Int model, wide = padded(2 * hidden), narrow = padded(hidden);
  // The rows of a step fill whole tiles, and whole blocks of attention's mask.
  const Int unit = std::lcm(DOWN, 16 / std::gcd(heads, 16)), step = unit * std::max<Int>(1, 220 / tokens / unit);
  const Norm before{tensors.before, model, width}, between{tensors.between, model, width};
  const Norm after{tensors.after, model, width};
  const Linear project{tensors.project, model, width, 3 * inner()}, merge{tensors.merge, model, inner(), width};
  const Linear expand{tensors.expand, model, width, 2 * hidden}, contract{tensors.contract, model, hidden, width};

  // The activations of n tokens that the backward pass needs.
  struct Kept {
    float *expanded, *qkv, *attended, *middle, *last;
    Kept(const TransformerLayer& l, Int n, float* at)
        : expanded(at), qkv(at + n * l.wide), attended(qkv + 3 * n * l.inner()),
          middle(attended + n * l.inner()), last(middle + n * l.width) {}
  };

  Buffer buffer(Int per_token) const { return Buffer(std::min(step, rows) * tokens * per_token); }

  // The first half of each expanded token times the activation of the second, then dropout.
  void gate(Int n, const float* x, const float* mask, float* y) const {
    const Int h = hidden, in = wide, out = narrow;
    with_activation(activation, [=](auto activate) {
      for (Int i = 0; i < n; i++)
        along(h, [&](Int j, auto left) {
          const Vec unit = load(x + i * in + j, left) * activate(load(x + i * in + h + j, left)).value;
          store(y + i * out + j, mask ? unit * load(mask + i * h + j, left) : unit);
        });
    });
  }

  void gate_back(Int n, const float* x, const float* mask, const float* dy, float* dx) const {
    const Int h = hidden, in = wide, out = narrow;
    with_activation(activation, [=](auto activate) {
      for (Int i = 0; i < n; i++)
        along(h, [&](Int j, auto left) {
          const Activated gate = activate(load(x + i * in + h + j, left));
          Vec d = load(dy + i * out + j, left);
          if (mask) d *= load(mask + i * h + j, left);
          store(dx + i * in + j, d * gate.value, left);
          store(dx + i * in + h + j, d * gate.slope * load(x + i * in + j, left), left);
        });
    });
  }

  // y = x + dropout(layer(from))
  void residual(const Linear& layer, Int n, Matrix from, const float* mask, const float* x, float* y) const {
    layer.forward(n, from, mask ? nullptr : x, y, width);
    if (mask) drop(n * width, y, mask, x, y);
  }

  // The projection of n tokens from their numbers, and from their vectors' projections.
  void scale(Int n, const float* numbers, const float* projected, float* qkv) const {
    const Int T = tokens, out = project.out;
    const float* bias = project.bias;
    for (Int row = 0; row < n; row += T)
      for (Int t = 0, i = row; t < T; t++, i++) {
        const Vec number = all(numbers[i]);
        along(out, [&](Int j, auto left) {
          const Vec shift = bias ? load(bias + j, left) : Vec{};
          store(qkv + i * out + j, fused(number, load(projected + t * out + j, left), shift), left);
        });
      }
  }

  // Without `saved`, nothing is kept for a backward pass.
  template <class Heads>
  void forward(const Heads& attention, const float* x, float* saved, float* y) const {
    const Buffer scratch = buffer(saved ? 0 : kept()), normed = buffer(width), units = buffer(narrow);
    const auto [numbers, vectors] = tensors.factors;
    const Buffer projected(numbers ? tokens * project.out : 0);
    if (numbers)
      product(tokens, project.out, width, {vectors + model * tokens * width, width},
              {project.weight, project.out}, nullptr, nullptr, projected, project.out);
    for (Int row = 0; row < rows; row += step) {
      const Int count = std::min(step, rows - row), n = count * tokens, token = row * tokens, at = token * width;
      const Kept k(*this, n, saved ? saved + token * kept() : scratch);
      if (numbers) scale(n, numbers + model * rows * tokens + token, projected, k.qkv);
      else project.forward(n, {before.forward(n, x + at, normed), width}, nullptr, k.qkv, 3 * inner());
      attention.forward(count, k.qkv, tensors.on_weights.at(model, token * heads * tokens), k.attended);
      residual(merge, n, {k.attended, inner()}, tensors.on_attention.at(model, at), x + at, k.middle);
      expand.forward(n, {between.forward(n, k.middle, normed), width}, nullptr, k.expanded, wide);
      gate(n, k.expanded, tensors.on_hidden.at(model, token * hidden), units);
      float* last = after.weight ? k.last : y + at;
      residual(contract, n, {units, narrow}, tensors.on_feed_forward.at(model, at), k.middle, last);
      after.forward(n, last, y + at);
    }
  }

  template <class Heads>
  void backward(const Heads& attention, const float* x, float* saved, const float* dy, float* dx) const {
    const Buffer normed = buffer(width), dropped = buffer(width);
    const Buffer small = buffer(std::max(narrow, inner())), large = buffer(std::max(wide, 3 * inner()));
    for (Int row = 0; row < rows; row += step) {
      const Int count = std::min(step, rows - row), n = count * tokens, token = row * tokens, at = token * width;
      const Kept k(*this, n, saved + token * kept());
      float* d = dx + at;  // the gradient of the residual stream, from the layer's end to its start
      auto into_branch = [&](const Mask& mask) -> Matrix {
        if (mask.sequence) drop(n * width, d, mask.at(model, at), nullptr, dropped);
        return {mask.sequence ? dropped : d, width};
      };
      auto out_of_branch = [&](const Norm& norm, const Linear& layer, const float* input, Int stride) {
        const Matrix from{norm.forward(n, input, normed), width};
        if (!norm.weight) return layer.backward(n, from, {large, stride}, d, d, width);
        layer.backward(n, from, {large, stride}, nullptr, dropped, width);
        norm.backward(n, input, dropped, d, d);
      };
      if (after.weight) after.backward(n, k.last, dy + at, nullptr, d);
      else std::copy_n(dy + at, n * width, d);

      const float* mask = tensors.on_hidden.at(model, token * hidden);
      gate(n, k.expanded, mask, small);
      contract.backward(n, {small, narrow}, into_branch(tensors.on_feed_forward), nullptr, small, narrow);
      gate_back(n, k.expanded, mask, small, large);
      out_of_branch(between, expand, k.middle, wide);

      merge.backward(n, {k.attended, inner()}, into_branch(tensors.on_attention), nullptr, small, inner());
      attention.backward(count, k.qkv, tensors.on_weights.at(model, token * heads * tokens), small, large);
      out_of_branch(before, project, x + at, 3 * inner());
    }
  }
};
