//! What kernels ask of the host: assert, trap, printf and the heap.
