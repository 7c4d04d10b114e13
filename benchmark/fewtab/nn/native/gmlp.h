// One model's gMLP block, on a few rows at a time so that its activations stay in the cache.
#pragma once
#include "activations.h"
#include "layers.h"

struct BlockSizes {
  Int models, rows, tokens, width, half, activation;  // half: the width of the gate

  // For each token: the expansion before its activation, and the gate.
  Int kept() const { return 3 * half; }
};

struct BlockTensors {
  Parameters norm, expand, gate_norm, mix, contract;
};

struct GatedBlock : BlockSizes {
  const BlockTensors& tensors;
  const Int model, step = std::max<Int>(1, 144 / tokens);
  const Norm norm{tensors.norm, model, width}, gate_norm{tensors.gate_norm, model, half};
  const Linear expand{tensors.expand, model, width, 2 * half}, mix{tensors.mix, model, tokens, tokens};
  const Linear contract{tensors.contract, model, half, width};

  Buffer buffer(Int per_token) const { return Buffer(std::min(step, rows) * tokens * per_token); }

  // Without `saved`, nothing is kept for a backward pass.
  void forward(const float* x, float* saved, float* y) const {
    const Buffer scratch = buffer(saved ? 0 : kept()), normed = buffer(width), halves = buffer(half);
    const Int T = tokens, h = half;
    for (Int row = 0; row < rows; row += step) {
      const Int n = std::min(step, rows - row) * T, at = row * T * width;
      float *z = saved ? saved + row * T * kept() : scratch, *gate = z + 2 * n * h, *v = halves;
      expand.forward(n, {norm.forward(n, x + at, normed), width}, nullptr, z, 2 * h);
      with_activation(activation, [=](auto activate) {
        for (Int i = 0; i < n; i++)
          along(h, [&](Int j, auto left) {
            store(v + i * h + j, activate(load(z + (2 * i + 1) * h + j, left)).value, left);
          });
      });
      gate_norm.forward(n, v, v);
      for (Int i = 0; i < n; i += T)
        product(T, h, T, Matrix{mix.weight, T}.transposed(), {v + i * h, h}, nullptr, nullptr, gate + i * h, h);
      with_activation(activation, [=, bias = mix.bias](auto activate) {
        for (Int i = 0; i < n; i++)
          along(h, [&, shift = all(bias[i % T])](Int j, auto left) {
            const Vec u = activate(load(z + 2 * i * h + j, left)).value;
            store(v + i * h + j, u * (load(gate + i * h + j, left) + shift), left);
          });
      });
      contract.forward(n, {v, h}, x + at, y + at, width);
    }
  }

  void backward(const float* x, const float* saved, const float* dy, float* dx) const {
    const Buffer normed = buffer(width), first = buffer(half), second = buffer(half), third = buffer(half);
    const Buffer expanded = buffer(2 * half);
    const Int T = tokens, h = half;
    for (Int row = 0; row < rows; row += step) {
      const Int n = std::min(step, rows - row) * T, at = row * T * width;
      const float *z = saved + row * T * kept(), *gate = z + 2 * n * h;
      float *d = first, *gated = second, *v = third, *dz = expanded;
      product(n, h, width, {dy + at, width}, Matrix{contract.weight, width}.transposed(), nullptr, nullptr, d, h);
      // d goes from the gradient of the gated tokens to that of the gate, and dz gets its first half.
      with_activation(activation, [=, bias = mix.bias, dbias = mix.dbias](auto activate) {
        for (Int i = 0; i < n; i++) {
          Vec sum = {};
          along(h, [&, shift = all(bias[i % T])](Int j, auto left) {
            const Int one = i * h + j, two = one + i * h;
            const Activated u = activate(load(z + two, left)), other = activate(load(z + two + h, left));
            const Vec g = load(gate + one, left) + shift, dgated = load(d + one, left);
            store(gated + one, u.value * g, left), store(v + one, other.value, left);
            store(dz + two, dgated * g * u.slope, left), store(dz + two + h, other.slope, left);
            store(d + one, dgated * u.value, left), sum += dgated * u.value;
          });
          if (dbias) dbias[i % T] += total(sum)[0];
        }
      });
      contract.backward(n, {gated, h}, {dy + at, width}, nullptr, nullptr, 0);

      float* dv = second;
      if (mix.dweight) gate_norm.forward(n, v, second);
      for (Int i = 0; i < n; i += T) {
        const Matrix dgate{d + i * h, h};
        if (mix.dweight) product(T, T, h, {second + i * h, h}, dgate.transposed(), nullptr, mix.dweight, mix.dweight, T);
        product(T, h, T, {mix.weight, T}, dgate, nullptr, nullptr, dv + i * h, h);
      }
      gate_norm.backward(n, v, dv, nullptr, dv);
      for (Int i = 0; i < n; i++)
        along(h, [=](Int j, auto left) {
          float* slope = dz + (2 * i + 1) * h + j;
          store(slope, load(slope, left) * load(dv + i * h + j, left), left);
        });
      expand.backward(n, {norm.forward(n, x + at, normed), width}, {dz, 2 * h}, nullptr, dx + at, width);
      norm.backward(n, x + at, dx + at, dy + at, dx + at);
    }
  }
};
