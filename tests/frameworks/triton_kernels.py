"""Kernels written in Triton, against PyTorch on the CPU in double precision.

Arguments choose the cases whose names contain them.
"""

import sys
from functools import partial

import torch
import triton
from compare import assert_close
from isolated import chosen, run_cases
from torch import bfloat16, float16, float32
from torch.nn import functional
from triton_sources import attend, attend_back, norm_backward, norm_forward, product, softmax_rows

# `tl.dot` rounds float32 to TF32, which has the 10 bits of float16.
PRODUCT_TOLERANCES = {float32: 2**-9, float16: 2**-9, bfloat16: 2**-6}


def with_gradients(function, inputs):
    inputs = [tensor.detach().requires_grad_() for tensor in inputs]
    result = function(*inputs)
    weights = torch.randn(result.shape, generator=torch.Generator().manual_seed(1)).half().to(result)
    return [result, *torch.autograd.grad(result, inputs, weights)]


def compare_with_gradients(ours, reference, inputs, tolerance):
    on_gpu = with_gradients(ours, [tensor.cuda() for tensor in inputs])
    assert_close(on_gpu, with_gradients(reference, [tensor.double() for tensor in inputs]), tolerance)


def softmax(rows, width, dtype, tolerance):
    source = (torch.randn(rows, width) * 3).to(dtype)
    target = torch.empty_like(source, device="cuda")
    softmax_rows[(min(rows, 48),)](source.cuda(), target, rows, width, triton.next_power_of_2(width), num_warps=8)
    assert_close([target], [source.double().softmax(1)], tolerance)


class LayerNorm(torch.autograd.Function):
    @staticmethod
    def forward(context, source, gain, bias):
        context.save_for_backward(source, gain)
        target, (rows, width) = torch.empty_like(source), source.shape
        norm_forward[(rows,)](source, gain, bias, target, width, triton.next_power_of_2(width))
        return target

    @staticmethod
    def backward(context, given):
        source, gain = context.saved_tensors
        gradients, (rows, width) = [torch.zeros_like(it) for it in (source, gain, gain)], source.shape
        lock = torch.zeros(1, dtype=torch.int32, device="cuda")
        norm_backward[(rows,)](source, gain, given, *gradients, lock, width, triton.next_power_of_2(width))
        return tuple(gradients)


def layer_norm(rows, width):
    def reference(source, gain, bias):
        return functional.layer_norm(source, [width], gain, bias)

    inputs = [torch.randn(rows, width) + 2, torch.randn(width), torch.randn(width)]
    compare_with_gradients(LayerNorm.apply, reference, inputs, 1e-5)


# The last needs more shared memory than any block can have, so the tuner must pass over it.
TILES = [(32, 64, 32, 2, 4), (64, 64, 32, 4, 3), (128, 128, 32, 8, 2), (64, 64, 256, 4, 4)]
tuned_product = triton.autotune(
    [triton.Config({"M": m, "N": n, "K": k}, num_warps=warps, num_stages=stages) for m, n, k, warps, stages in TILES],
    key=["m", "n", "k"],
)(product)


def matmul(m, n, k, dtype, tiles=None):
    """With `tiles`, runs each of them, since the tuner shows the result of only the fastest."""

    def grid(tile):
        return triton.cdiv(m, tile["M"]), triton.cdiv(n, tile["N"])

    a, b = torch.randn(m, k).to(dtype), torch.randn(k, n).to(dtype)
    launches = [partial(product[grid], **tile.all_kwargs()) for tile in tiles] if tiles else [tuned_product[grid]]
    for launch in launches:
        c = torch.zeros(m, n, dtype=dtype, device="cuda")
        launch(a.cuda(), b.cuda(), c, m, n, k)
        assert_close([c], [a.double() @ b.double()], PRODUCT_TOLERANCES[dtype])


class Attention(torch.autograd.Function):
    @staticmethod
    def forward(context, q, k, v, causal):
        (heads, length, head), tile = q.shape, 64
        out, logs = torch.empty_like(q), torch.empty(heads, length, device="cuda")
        context.grid, context.sizes = (length // tile, heads), (length, causal, tile, head)
        attend[context.grid](q, k, v, out, logs, *context.sizes, num_stages=2)
        context.save_for_backward(q, k, v, out, logs)
        return out

    @staticmethod
    def backward(context, given):
        gradients = [torch.zeros_like(given, dtype=float32) for _ in range(3)]
        attend_back[context.grid](*context.saved_tensors, given, *gradients, *context.sizes, num_stages=1)
        return *gradients, None


def attention(length, head, dtype, causal):
    inputs = [torch.randn(2, length, head).to(dtype) for _ in range(3)]
    reference = partial(functional.scaled_dot_product_attention, is_causal=causal)
    compare_with_gradients(lambda *qkv: Attention.apply(*qkv, causal), reference, inputs, PRODUCT_TOLERANCES[dtype])


def cases():
    listed = [
        ("softmax float32", partial(softmax, 1000, 781, float32, 1e-6)),
        ("softmax wide float16", partial(softmax, 60, 12000, float16, 2**-10)),
        ("layer norm", partial(layer_norm, 300, 768)),
        ("layer norm wide", partial(layer_norm, 40, 5000)),
        ("matmul autotuned", partial(matmul, 208, 160, 272, float16)),
        *(
            (f"matmul tiles {dtype}", partial(matmul, 300, 272, 400, dtype, tuned_product.configs[:3]))
            for dtype in PRODUCT_TOLERANCES
        ),
        ("attention causal float16", partial(attention, 512, 64, float16, True)),
        ("attention bfloat16", partial(attention, 256, 128, bfloat16, False)),
    ]
    return chosen(listed, sys.argv[1:])


def judge(case):
    torch.manual_seed(0)
    case()
    return "match"


if __name__ == "__main__":
    run_cases(cases, judge)
