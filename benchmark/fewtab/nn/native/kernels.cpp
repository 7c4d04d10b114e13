// The entry points that operations.py calls. Arrays are contiguous, with the model axis first.
//
// Each takes its sizes, its tensors, the inputs x and the floats kept between the two passes. The
// forward pass writes y. Given dy, it is the backward pass, and writes x's gradient to y.
#include "gmlp.h"
#include "transformer.h"

template <class T>
static T* of_model(T* all, Int model, Int size) {
  return all ? all + model * size : all;
}

struct RowSizes {
  Int models, rows, in, out;
};

extern "C" {

int is_intel() {
#if defined(__x86_64__) && defined(__linux__)
  return __builtin_cpu_is("intel") != 0;
#else
  return 0;
#endif
}

void linear(const RowSizes& s, const Parameters& p, const float* x, float*, const float* dy, float* y) {
  constexpr Int STEP = 2 * DEPTH * 3;
  for (Int model = 0; model < s.models; model++) {
    const Linear layer(p, model, s.in, s.out);
    for (Int done = 0; done < s.rows; done += STEP) {
      const Int row = model * s.rows + done, rows = std::min(STEP, s.rows - done);
      const Matrix from{x + row * s.in, s.in};
      if (dy) layer.backward(rows, from, {dy + row * s.out, s.out}, nullptr, of_model(y, row, s.in), s.in);
      else layer.forward(rows, from, nullptr, y + row * s.out, s.out);
    }
  }
}

void norm(const RowSizes& s, const Parameters& p, const float* x, float*, const float* dy, float* y) {
  for (Int model = 0, at = 0; model < s.models; model++, at += s.rows * s.in) {
    const Norm layer(p, model, s.in);
    if (dy) layer.backward(s.rows, x + at, dy + at, nullptr, y + at);
    else layer.forward(s.rows, x + at, y + at);
  }
}

Int transformer_layer_kept(const LayerSizes& s) { return s.kept(); }

void transformer_layer(const LayerSizes& s, const LayerTensors& tensors, const float* x, float* saved,
                       const float* dy, float* y) {
  with_attention(s.tokens, s.heads, s.head_width, [&](const auto& attention) {
    for (Int model = 0, at = 0; model < s.models; model++, at += s.rows * s.tokens * s.width) {
      const TransformerLayer layer{s, tensors, model};
      float* kept = of_model(saved, model, s.rows * s.tokens * s.kept());
      if (dy) layer.backward(attention, x + at, kept, dy + at, y + at);
      else layer.forward(attention, x + at, kept, y + at);
    }
  });
}

Int gated_block_kept(const BlockSizes& s) { return s.kept(); }

void gated_block(const BlockSizes& s, const BlockTensors& tensors, const float* x, float* saved,
                 const float* dy, float* y) {
  for (Int model = 0, at = 0; model < s.models; model++, at += s.rows * s.tokens * s.width) {
    const GatedBlock block{s, tensors, model};
    float* kept = of_model(saved, model, s.rows * s.tokens * s.kept());
    if (dy) block.backward(x + at, kept, dy + at, y + at);
    else block.forward(x + at, kept, y + at);
  }
}
}
