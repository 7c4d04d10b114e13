"""C++ kernels for the CPU. Each stands in for a torch formula, and is tested against it."""
