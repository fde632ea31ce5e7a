"""Kernels written in Triton, for `triton_kernels.py` and `cargo xtask bench triton`."""

import triton
import triton.language as tl


@triton.jit
def softmax_rows(source, target, rows, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    for row in tl.range(tl.program_id(0), rows, tl.num_programs(0), num_stages=2):
        values = tl.load(source + row * width + columns, columns < width, float("-inf")).to(tl.float32)
        powers = tl.exp(values - tl.max(values))
        tl.store(target + row * width + columns, powers / tl.sum(powers), columns < width)


@triton.jit
def normalised_row(source, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at, inside = tl.program_id(0) * width + columns, columns < width
    values = tl.load(source + at, inside, 0.0)
    centred = tl.where(inside, values - tl.sum(values) / width, 0.0)
    scale = tl.rsqrt(tl.sum(centred * centred) / width + 1e-5)
    return centred * scale, scale, columns, at, inside


@triton.jit
def norm_forward(source, gain, bias, target, width, BLOCK: tl.constexpr):
    unit, _, columns, at, inside = normalised_row(source, width, BLOCK)
    tl.store(target + at, unit * tl.load(gain + columns, inside) + tl.load(bias + columns, inside), inside)


@triton.jit
def norm_backward(source, gain, given, to_source, to_gain, to_bias, lock, width, BLOCK: tl.constexpr):
    unit, scale, columns, at, inside = normalised_row(source, width, BLOCK)
    gradient = tl.load(given + at, inside, 0.0)
    scaled = gradient * tl.load(gain + columns, inside, 0.0)
    tl.store(to_source + at, scale * (scaled - (tl.sum(scaled) + unit * tl.sum(scaled * unit)) / width), inside)
    tl.atomic_add(to_bias + columns, gradient, inside)
    # Many kernels sum under a lock like this one, in place of atomics.
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(to_gain + columns, tl.load(to_gain + columns, inside) + gradient * unit, inside)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@triton.jit
def product(a, b, c, m, n, k, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    rows = tl.program_id(0) * M + tl.arange(0, M)[:, None]
    columns = tl.program_id(1) * N + tl.arange(0, N)[None, :]
    total = tl.zeros((M, N), tl.float32)
    for start in range(0, k, K):
        inner = start + tl.arange(0, K)
        left = tl.load(a + rows * k + inner[None, :], (rows < m) & (inner[None, :] < k), 0.0)
        right = tl.load(b + inner[:, None] * n + columns, (inner[:, None] < k) & (columns < n), 0.0)
        total = tl.dot(left, right, total)
    tl.store(c + rows * n + columns, total, (rows < m) & (columns < n))


@triton.jit
def tile_at(start, length, TILE: tl.constexpr, HEAD: tl.constexpr):
    """The numbers of a tile's tokens in all heads, and the offsets of its elements."""
    tokens = tl.program_id(1) * length + start + tl.arange(0, TILE)
    return tokens, tokens[:, None] * HEAD + tl.arange(0, HEAD)[None, :]


@triton.jit
def scores(q, k, queries, keys, CAUSAL: tl.constexpr, HEAD: tl.constexpr):
    products = tl.dot(q, tl.trans(k)) * HEAD**-0.5
    return tl.where(queries[:, None] >= keys[None, :], products, -1e30) if CAUSAL else products


@triton.jit
def attend(Q, K, V, Out, Logs, length, CAUSAL: tl.constexpr, TILE: tl.constexpr, HEAD: tl.constexpr):
    queries, own = tile_at(tl.program_id(0) * TILE, length, TILE, HEAD)
    q, total = tl.load(Q + own), tl.zeros((TILE, HEAD), tl.float32)
    top, mass = tl.full((TILE,), -1e30, tl.float32), tl.zeros((TILE,), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * TILE if CAUSAL else length, TILE):
        keys, other = tile_at(start, length, TILE, HEAD)
        s = scores(q, tl.load(K + other), queries, keys, CAUSAL, HEAD)
        higher = tl.maximum(top, tl.max(s, 1))
        p, fade = tl.exp(s - higher[:, None]), tl.exp(top - higher)
        total = tl.dot(p.to(q.dtype), tl.load(V + other), total * fade[:, None])
        top, mass = higher, mass * fade + tl.sum(p, 1)
    tl.store(Out + own, total / mass[:, None])
    tl.store(Logs + queries, top + tl.log(mass))


@triton.jit
def attend_back(
    Q, K, V, Out, Logs, Given, ToQ, ToK, ToV, length, CAUSAL: tl.constexpr, TILE: tl.constexpr, HEAD: tl.constexpr
):
    keys, own = tile_at(tl.program_id(0) * TILE, length, TILE, HEAD)
    k, v = tl.load(K + own), tl.load(V + own)
    to_k, to_v = tl.zeros((TILE, HEAD), tl.float32), tl.zeros((TILE, HEAD), tl.float32)
    for start in range(tl.program_id(0) * TILE if CAUSAL else 0, length, TILE):
        queries, other = tile_at(start, length, TILE, HEAD)
        q, given = tl.load(Q + other), tl.load(Given + other)
        p = tl.exp(scores(q, k, queries, keys, CAUSAL, HEAD) - tl.load(Logs + queries)[:, None])
        mean = tl.sum(given.to(tl.float32) * tl.load(Out + other), 1)
        to_s = (p * (tl.dot(given, tl.trans(v)) - mean[:, None]) * HEAD**-0.5).to(q.dtype)
        to_v = tl.dot(tl.trans(p.to(q.dtype)), given, to_v)
        to_k = tl.dot(tl.trans(to_s), q, to_k)
        tl.atomic_add(ToQ + other, tl.dot(to_s, k))
    tl.store(ToK + own, to_k)
    tl.store(ToV + own, to_v)
