"""What is asked of cuBLAS and cuBLASLt. Each scenario gets a fresh handle."""

import itertools
from collections.abc import Callable
from functools import partial

from blas.session import BF16, C32, C64, F16, F32, F64, I8, I32, I64, Memory, Session, Type

SCENARIOS: dict[str, Callable[[Session], None]] = {}
LETTERS = {"S": F32, "D": F64, "C": C32, "Z": C64}
N, T, H = 0, 1, 2
NAN = float("nan")
ALPHA, BETA = 2 - 1j, -1 + 2j
COMPUTE_16F, COMPUTE_32F, COMPUTE_64F, COMPUTE_32I = 64, 68, 70, 72


def scenario(body: Callable[[Session], None]) -> None:
    SCENARIOS[body.__name__] = body


def typed(body: Callable[[Session, str, Type], None]) -> None:
    for letter, type in LETTERS.items():
        SCENARIOS[f"{body.__name__}/{letter}"] = partial(lambda x, t, s: body(s, x, t), letter, type)


def real_of(type: Type) -> Type:
    return {C32: F32, C64: F64}.get(type, type)


def dominant(s: Session, t: Type, rows: int, columns: int, ld: int, shift: int = 0) -> Memory:
    """A well-conditioned matrix: one element of each column outweighs the others."""
    values = [value / 64 for value in s.numbers(t, ld * columns)]
    for column in range(columns):
        values[((column + shift) % rows + column * ld) * t.parts] = 4 + column % 3
    return s.device(t, values)


@typed
def level1(s: Session, x: str, t: Type) -> None:
    for wide, (incx, incy) in zip(["", "_64", "", ""], [(1, 1), (2, 3), (-2, 1), (1, -3)], strict=True):
        a, b = s.device(t, 900), s.device(t, 900)
        s.call(f"{x}axpy_v2{wide}", 300, s.scalar(t, ALPHA), a, incx, b, incy)
        s.call(f"{x}scal_v2{wide}", 300, s.scalar(t, BETA), a, incx)
        s.call(f"{x}swap_v2{wide}", 200, a, incx, b, incy)
        s.call(f"{x}copy_v2{wide}", 100, a, incx, b, incy)
        if t.parts == 2:
            s.call({"C": "Cs", "Z": "Zd"}[x] + f"scal_v2{wide}", 300, s.scalar(real_of(t), 3), b, 2)
        s.exact(a, b)


@typed
def reductions(s: Session, x: str, t: Type) -> None:
    prefix = {"C": "Sc", "Z": "Dz"}.get(x, x)
    for on_device, n, inc, wide in [(0, 77, 1, ""), (1, 9001, 2, "_64"), (0, 0, 1, ""), (1, 0, 1, ""), (0, 9, -1, "")]:
        s.call("SetPointerMode_v2", on_device)
        a, b = s.device(t, 2 * n + 1), s.device(t, n + 1)
        for name in ["dot"] if t.parts == 1 else ["dotu", "dotc"]:
            result = s.scalar(t, 99, bool(on_device))
            s.call(f"{x}{name}_v2{wide}", n, a, inc, b, 1, result)
            s.exact(result)
        for name in ["asum", "nrm2"]:
            result = s.scalar(real_of(t), 99, bool(on_device))
            s.call(f"{prefix}{name}_v2{wide}", n, a, inc, result)
            s.close(result, roundings=16)
        for name in ["amax", "amin"]:
            result = s.scalar(I64 if wide else I32, 99, bool(on_device))
            s.call(f"I{x.lower()}{name}_v2{wide}", n, a, inc, result)
            s.exact(result)


@scenario
def norm_of_extreme_values(s: Session) -> None:
    for x, t, value in [("S", F32, 1e30), ("S", F32, 1e-30), ("D", F64, 1e300), ("D", F64, 1e-300)]:
        result = s.scalar(t, 0)
        s.call(f"{x}nrm2_v2", 3, s.device(t, [3 * value, 0, -4 * value]), 1, result)
        s.close(result, roundings=16)


@scenario
def level1_mixed(s: Session) -> None:
    for t, compute in [(F16, F32), (BF16, F32), (F32, F32), (C32, C32), (F16, F64)]:
        a, b, result, norm = s.device(t, 20), s.device(t, 20), s.scalar(t, 0), s.scalar(real_of(t), 0)
        for name in ["DotEx", "DotcEx"]:
            s.call(name, 20, a, t.code, 1, b, t.code, 1, result, t.code, compute.code)
            s.exact(result)
        s.call("Nrm2Ex", 20, a, t.code, 1, norm, real_of(t).code, real_of(compute).code)
        s.close(norm, roundings=2)
        s.call("AxpyEx", 20, s.scalar(compute, ALPHA), compute.code, a, t.code, 1, b, t.code, 1, compute.code)
        s.call("ScalEx", 20, s.scalar(compute, BETA), compute.code, b, t.code, 1, compute.code)
        s.exact(b)


@typed
def gemv(s: Session, x: str, t: Type) -> None:
    alpha, beta = s.scalar(t, ALPHA), s.scalar(t, BETA)
    shapes = [(70, 37, 1, 1, ""), (5, 90, -2, 2, "_64"), (3, 0, 1, 1, ""), (1, 4, 1, -1, "")]
    for trans, (m, n, incx, incy, wide) in itertools.product([N, T, H], shapes):
        a, v, y = s.device(t, (m + 2) * n + 1), s.device(t, 200), s.device(t, 200)
        s.call(f"{x}gemv_v2{wide}", trans, m, n, alpha, a, m + 2, v, incx, beta, y, incy)
        s.exact(y)
    a, v, y = s.device(t, 200), s.device(t, 60), s.device(t, 60)
    s.call(f"{x}gemvStridedBatched", T, 7, 6, alpha, a, 8, 50, v, 1, 10, beta, y, 2, 20, 3)
    arrays = [s.pointers([memory]) for memory in (a, v, y)]
    s.call(f"{x}gemvBatched", N, 7, 6, alpha, arrays[0], 8, arrays[1], 1, beta, arrays[2], 1, 1)
    for name in ["ger"] if t.parts == 1 else ["geru", "gerc"]:
        s.call(f"{x}{name}_v2", 11, 9, alpha, v, -1, y, 2, a, 12)
    s.exact(y, a)


@typed
def gemm(s: Session, x: str, t: Type) -> None:
    alpha, beta = s.scalar(t, ALPHA), s.scalar(t, BETA)
    shapes = [(70, 67, 35, ""), (2, 40, 19, "_64"), (33, 3, 50, ""), (6, 6, 0, "")]
    for transa, transb, (m, n, k, wide) in itertools.product([N, T, H], [N, T, H], shapes):
        lda, ldb = (k if transa else m) + 1, (n if transb else k) + 2
        a, b = s.device(t, lda * (m if transa else k) + 1), s.device(t, ldb * (k if transb else n) + 1)
        c = s.device(t, (m + 3) * n)
        s.call(f"{x}gemm_v2{wide}", transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, m + 3)
        s.exact(c)


@typed
def gemm_zero_factors(s: Session, x: str, t: Type) -> None:
    """A zero factor hides NaNs in its operands."""
    for on_device, n in [(False, 1), (False, 8), (True, 1)]:
        zero_factors(s, x, t, on_device, n)


@scenario
def gemm_zero_factors_on_device(s: Session) -> None:
    zero_factors(s, "S", F32, True, 8)


def zero_factors(s: Session, x: str, t: Type, on_device: bool, n: int) -> None:
    s.call("SetPointerMode_v2", on_device)
    zero, two = s.scalar(t, 0, on_device), s.scalar(t, ALPHA, on_device)
    a, poison, c = s.device(t, 64), s.device(t, [NAN] * 64 * t.parts), s.device(t, 64)
    s.call(f"{x}gemm_v2", N, N, 8, n, 8, zero, poison, 8, a, 8, two, c, 8)
    s.call(f"{x}gemm_v2", N, T, 8, n, 8, two, a, 8, a, 8, zero, poison, 8)
    s.exact(c, poison)


@typed
def gemm_batches(s: Session, x: str, t: Type) -> None:
    alpha, beta = s.scalar(t, ALPHA), s.scalar(t, BETA)
    a, b, c = s.device(t, 400), s.device(t, 400), s.device(t, 400)
    s.call(f"{x}gemmStridedBatched", T, N, 9, 10, 11, alpha, a, 11, 100, b, 11, 0, beta, c, 9, 95, 4)
    s.exact(c)
    results = [s.device(t, 90) for _ in range(3)]
    arrays = s.pointers([a, b, a]), s.pointers([b, b, c]), s.pointers(results)
    s.call(f"{x}gemmBatched", N, H, 9, 10, 11, alpha, arrays[0], 9, arrays[1], 10, beta, arrays[2], 9, 3)
    s.exact(*results)


@scenario
def gemm_mixed(s: Session) -> None:
    kinds = [
        (F16, F16, COMPUTE_16F, F16), (F16, F16, COMPUTE_32F, F32), (F16, F32, COMPUTE_32F, F32),
        (BF16, BF16, COMPUTE_32F, F32), (BF16, F32, COMPUTE_32F, F32), (I8, I32, COMPUTE_32I, I32),
        (I8, F32, COMPUTE_32F, F32), (F32, F32, 77, F32), (F32, F32, F32.code, F32), (F64, F64, COMPUTE_64F, F64),
        (C32, C32, COMPUTE_32F, C32), (F32, F16, COMPUTE_32F, F32), (F32, F32, COMPUTE_64F, F64),
        (BF16, BF16, COMPUTE_16F, F16),
    ]  # fmt: skip
    for (i, o, compute, scale), n in itertools.product(kinds, [4, 20]):
        alpha, beta = s.scalar(scale, 1), s.scalar(scale, 1)
        a, b, c = s.device(i, 800), s.device(i, 800), s.device(o, 800)
        head = (T, N, 12, n, 8, alpha)
        s.call("GemmEx", *head, a, i.code, 8, b, i.code, 8, beta, c, o.code, 12, compute, -1)
        strided = (a, i.code, 8, 96, b, i.code, 8, 160, beta, c, o.code, 12, 240)
        s.call("GemmStridedBatchedEx", *head, *strided, 3, compute, 99)
        pa, pb, pc = (s.pointers([memory]) for memory in (a, b, c))
        s.call("GemmBatchedEx", *head, pa, i.code, 8, pb, i.code, 8, beta, pc, o.code, 12, 1, compute, -1)
        s.exact(c)
    one, a, c = s.scalar(F16, 1), s.device(F16, 200), s.device(F16, 200)
    s.call("SgemmEx", N, T, 8, 8, 8, s.scalar(F32, 2), a, F16.code, 8, a, F16.code, 8, s.scalar(F32, 1), c, F16.code, 8)
    s.call("Hgemm", N, N, 8, 8, 8, one, a, 8, a, 8, one, c, 8)
    s.call("HgemmStridedBatched", N, N, 8, 8, 8, one, a, 8, 64, a, 8, 64, one, c, 8, 64, 2)
    s.call("HgemmBatched", N, N, 8, 8, 8, one, s.pointers([a]), 8, s.pointers([a]), 8, one, s.pointers([c]), 8, 1)
    s.exact(c)


@typed
def rank_k_and_geam(s: Session, x: str, t: Type) -> None:
    for fill, trans in itertools.product([0, 1], [0, 1]):
        a, b, c = s.device(t, 70 * 70), s.device(t, 70 * 70), s.device(t, 70 * 70)
        s.call(f"{x}syrk_v2", fill, trans, 66, 5, s.scalar(t, ALPHA), a, 70, s.scalar(t, BETA), c, 70)
        if t.parts == 2:
            s.call(
                f"{x}herk_v2", fill, trans * H, 66, 5, s.scalar(real_of(t), 2), a, 70, s.scalar(real_of(t), 3), c, 70
            )
        s.call(f"{x}geam", fill * H, trans, 30, 20, s.scalar(t, ALPHA), a, 70, s.scalar(t, BETA), c, 70, b, 31)
        s.exact(c, b)


@typed
def trsm(s: Session, x: str, t: Type) -> None:
    for right, fill, trans, unit in itertools.product([0, 1], [0, 1], [N, T, H], [0, 1]):
        order = 70 if unit == fill and trans != T else 5
        m, n = (2, order) if right else (order, 2)
        a, b = dominant(s, t, order, order, order + 1), s.device(t, (m + 1) * n)
        s.call(f"{x}trsm_v2", right, fill, trans, unit, m, n, s.scalar(t, ALPHA), a, order + 1, b, m + 1)
        s.close(b, roundings=64)
    triangles, sides = [dominant(s, t, 40, 40, 40) for _ in range(2)], [s.device(t, 80) for _ in range(2)]
    s.call(f"{x}trsmBatched", 0, 1, N, 0, 40, 2, s.scalar(t, 1), s.pointers(triangles), 40, s.pointers(sides), 40, 2)
    s.close(*sides, roundings=64)


@typed
def lu(s: Session, x: str, t: Type) -> None:
    n = 9
    for shift in [0, 4]:
        matrices = [dominant(s, t, n, n, n + 1, shift) for _ in range(2)]
        array, info = s.pointers(matrices), s.device(I32, 2)
        pivots = s.device(I32, 2 * n)
        s.call(f"{x}getrfBatched", n, array, n + 1, pivots if shift else 0, info, 2)
        s.exact(pivots, info)
        s.close(*matrices, roundings=64)
        for trans in [N, T, H]:
            sides, status = [s.device(t, 2 * n) for _ in range(2)], s.scalar(I32, 99)
            s.call(
                f"{x}getrsBatched", trans, n, 2, array, n + 1, pivots if shift else 0, s.pointers(sides), n, status, 2
            )
            s.exact(status)
            s.close(*sides, roundings=64)
    singular = s.device(t, [part for value in [1, 2, 0, 2, 4, 0, 0, 0, 1] for part in [value, 0][: t.parts]])
    pivots, info = s.device(I32, 3), s.device(I32, 1)
    s.call(f"{x}getrfBatched", 3, s.pointers([singular]), 3, pivots, info, 1)
    s.exact(info)


@typed
def qr(s: Session, x: str, t: Type) -> None:
    for m, n in [(9, 5), (4, 6), (5, 5)]:
        matrices, taus = [dominant(s, t, m, n, m + 1, 1) for _ in range(2)], [s.device(t, min(m, n)) for _ in range(2)]
        status, info = s.scalar(I32, 99), s.device(I32, 2)
        s.call(f"{x}geqrfBatched", m, n, s.pointers(matrices), m + 1, s.pointers(taus), status, 2)
        s.exact(status)
        s.close(*matrices, *taus, roundings=64)
        matrices, sides = [dominant(s, t, m, n, m, 1) for _ in range(2)], [s.device(t, 2 * m) for _ in range(2)]
        s.call(f"{x}gelsBatched", N, m, n, 2, s.pointers(matrices), m, s.pointers(sides), m, status, info, 2)
        if m >= n:
            s.exact(status, info)
            s.close(*sides, roundings=64)


@typed
def xt(s: Session, x: str, t: Type) -> None:
    handle, size = s.create("cublasXtCreate"), s.scalar(I32, 0)
    s.free_call("XtDeviceSelect", handle, 1, s.scalar(I32, 0))
    s.free_call("XtSetBlockDim", handle, 64)
    s.free_call("XtGetBlockDim", handle, size)
    a, b, c = (s.host(t, s.numbers(t, 400)) for _ in range(3))
    s.free_call(f"Xt{x}gemm", handle, T, N, 9, 10, 11, s.scalar(t, ALPHA), a, 13, b, 12, s.scalar(t, BETA), c, 14)
    s.exact(size, c)
    s.free_call("XtDestroy", handle)


@scenario
def transfers(s: Session) -> None:
    stream = s.create("cuStreamCreate", 0)
    for suffix, tail in [("", ()), ("_64", ()), ("Async", (stream,))]:
        source, there, back = s.host(F32, s.numbers(F32, 100)), s.device(F32, 100), s.host(F32, [7] * 100)
        s.free_call(f"SetVector{suffix}", 20, 4, source, 2, there, 3, *tail)
        s.free_call(f"SetMatrix{suffix}", 3, 4, 4, source, 5, there.address + 260, 6, *tail)
        s.free_call(f"GetVector{suffix}", 30, 4, there, 1, back, 1, *tail)
        s.free_call(f"GetMatrix{suffix}", 7, 5, 4, there, 20, back.address + 160, 8, *tail)
        s.exact(there, back)
    for n, size, step in [(0, 4, 1), (-1, 4, 1), (5, 0, 1), (5, 4, 0), (5, 4, -1)]:
        s.free_call("SetVector", n, size, source, step, there, 1)


@scenario
def settings(s: Session) -> None:
    for name in ["PointerMode_v2", "MathMode", "AtomicsMode", "SmCountTarget"]:
        for value in [None, 1, -1, 0]:
            if value is not None:
                s.call("Set" + name, value)
            got = s.scalar(I32, 99)
            s.call("Get" + name, got)
            s.exact(got)
        s.free_call("Set" + name, 0, 0)
    for mode in [3, 16, 19, 9]:
        s.call("SetMathMode", mode)
    workspace = s.device(I8, 1024)
    s.call("SetWorkspace_v2", workspace, 1024)
    s.call("SetWorkspace_v2", workspace.address + 1, 512)
    s.call("SetWorkspace_v2", 0, 0)
    s.free_call("Destroy_v2", 0)


@scenario
def argument_errors(s: Session) -> None:
    one, a, c, info = s.scalar(F32, 1), s.device(F32, 64), s.device(F32, 64), s.scalar(I32, 99)
    pa, pc = s.pointers([a]), s.pointers([c])
    calls: list[tuple[str, list[int | Memory], list[tuple[int, int]]]] = [
        ("Sgemm_v2", [N, T, 4, 5, 6, one, a, 4, a, 5, one, c, 4],
         [(0, 7), (1, -1), (2, -1), (3, -1), (4, -1), (2, 0), (7, 3), (9, 4), (12, 3),
          (0, T), (1, N), (5, 0), (10, 0)]),
        ("SgemmStridedBatched", [N, N, 4, 4, 4, one, a, 4, 16, a, 4, 16, one, c, 4, 16, 2],
         [(16, -1), (16, 0), (14, 0)]),
        ("Sgemv_v2", [N, 4, 5, one, a, 4, a, 1, one, c, 1], [(0, 7), (5, 3)]),
        ("Sger_v2", [4, 5, one, a, 1, a, 1, c, 4], [(0, -1), (1, -1), (4, 0), (6, 0), (8, 3)]),
        ("Saxpy_v2", [4, one, a, 1, c, 1], [(0, -1), (0, 0)]),
        ("Sscal_v2", [4, one, c, 1], [(0, -1), (3, 0)]),
        ("Ssyrk_v2", [0, N, 4, 5, one, a, 4, one, c, 4], [(0, 7), (1, 7), (2, -1), (3, -1), (6, 3), (9, 3)]),
        ("Sgeam", [N, N, 4, 4, one, a, 4, one, c, 4, c, 4], [(1, T), (9, 5), (6, 3), (2, -1)]),
        ("Strsm_v2", [0, 0, N, 1, 4, 5, one, a, 4, c, 4], [(0, 7), (1, 7), (2, 7), (3, 7), (4, -1), (0, 1), (10, 3)]),
        ("SgetrfBatched", [4, pa, 4, 0, c, 1], [(0, -1), (2, 3), (5, -1), (5, 0)]),
        ("SgetrsBatched", [N, 4, 1, pa, 4, 0, pc, 4, info, 1], [(0, 7), (1, -1), (2, -1), (4, 3), (7, 3)]),
        ("SgeqrfBatched", [4, 4, pa, 4, pc, info, 1], [(0, -1), (1, -1), (3, 3), (6, -1)]),
        ("SgelsBatched", [N, 4, 3, 1, pa, 4, pc, 4, info, 0, 1], [(0, T), (1, -1), (2, -1), (3, -1), (5, 3), (7, 3)]),
    ]  # fmt: skip
    for name, valid, changes in calls:
        s.free_call(name, 0, *valid)
        for position, value in changes:
            s.note(f"argument {position} = {value}")
            s.call(name, *valid[:position], value, *valid[position + 1 :])
            if any(argument is info for argument in valid):
                s.exact(info)


@scenario
def gemv_invalid_sizes(s: Session) -> None:
    one, a, y = s.scalar(F32, 1), s.device(F32, 64), s.device(F32, 64)
    for m, n, incx, incy in [(-1, 5, 1, 1), (4, -1, 1, 1), (4, 5, 0, 1), (4, 5, 1, 0)]:
        s.call("Sgemv_v2", N, m, n, one, a, 4, a, incx, one, y, incy)


@scenario
def streams_and_capture(s: Session) -> None:
    stream, got, graph = s.create("cuStreamCreate", 1), s.scalar(I64, 0), s.scalar(I64, 0)
    s.call("SetStream_v2", stream)
    s.call("GetStream_v2", got)
    s.note(s.read(got) == [stream])
    s.call("SetPointerMode_v2", 1)
    one, a, c, dot = s.scalar(F32, 1, True), s.device(F32, 10000), s.device(F32, 400), s.scalar(F32, 0, True)
    s.must("cuCtxSynchronize")
    s.must("cuStreamBeginCapture_v2", stream, 2)
    s.call("Sgemm_v2", N, N, 20, 20, 20, one, a, 20, a, 20, one, c, 20)
    s.call("Sdot_v2", 10000, a, 1, a, 1, dot)
    s.must("cuStreamEndCapture", stream, graph)
    s.exact(c, dot)
    executable = s.create("cuGraphInstantiateWithFlags", int(s.read(graph)[0]), 0)
    for _ in range(2):
        s.must("cuGraphLaunch", executable, stream)
    s.exact(c, dot)


def matmul(
    s: Session,
    t: Type,
    epilogue: int,
    *,
    by_rows: bool = False,
    batches: int = 1,
    inner: int = 16,
    stray_bias: bool = False,
) -> None:
    m, n, k = 24, 16, 16
    scale = F64 if t is F64 else F32
    operation = s.create("cublasLtMatmulDescCreate", COMPUTE_64F if t is F64 else COMPUTE_32F, scale.code)
    bias = s.device(t, m).address if epilogue & 4 or stray_bias else 0
    for attribute, value in [(3, s.scalar(I32, T)), (7, s.scalar(I32, epilogue)), (8, s.host(I64, [bias]))]:
        s.free_call("LtMatmulDescSetAttribute", operation, attribute, value, value.bytes)
    layouts = []
    for rows, columns in [(k, m), (inner, n), (m, n), (m, n)]:
        layouts.append(s.create("cublasLtMatrixLayoutCreate", t.code, rows, columns, 32))
        for attribute, value in [(1, s.scalar(I32, by_rows)), (5, s.scalar(I32, batches)), (6, s.scalar(I64, 1024))]:
            s.must("cublasLtMatrixLayoutSetAttribute", layouts[-1], attribute, value, value.bytes)
    preference, algorithm, found = s.create("cublasLtMatmulPreferenceCreate"), s.host(I64, [0] * 12), s.scalar(I32, 0)
    s.free_call("LtMatmulPreferenceSetAttribute", preference, 1, s.scalar(I64, 0), 8)
    s.call("LtMatmulAlgoGetHeuristic", operation, *layouts, preference, 1, algorithm, found)
    a, b, c, d = (s.device(t, 1024 * batches) for _ in range(4))
    factors = s.scalar(scale, 0.125), s.scalar(scale, 1)
    operands = (factors[0], a, layouts[0], b, layouts[1], factors[1], c, layouts[2], d, layouts[3])
    s.call("LtMatmul", operation, *operands, algorithm if inner == k else 0, 0, 0, 0)
    s.exact(found)
    if epilogue & 32:
        # NVIDIA's GELU uses a tanh that is good to 2^-11.
        s.close(d, roundings=max(1, int(2**-11 / t.epsilon)))
    else:
        s.exact(d)
    for layout in layouts:
        s.must("cublasLtMatrixLayoutDestroy", layout)
    s.free_call("LtMatmulPreferenceDestroy", preference)
    s.free_call("LtMatmulDescDestroy", operation)


@scenario
def lt_epilogues(s: Session) -> None:
    for t, epilogue in itertools.product([F32, F16, BF16], [1, 2, 4, 6, 32, 36]):
        matmul(s, t, epilogue)
    for epilogue in [1, 4, 6]:
        matmul(s, F64, epilogue)


@scenario
def lt_layouts(s: Session) -> None:
    matmul(s, F32, 1, by_rows=True)
    matmul(s, F16, 4, batches=3)
    matmul(s, F32, 1, inner=8)


@scenario
def lt_bias_without_its_epilogue(s: Session) -> None:
    matmul(s, F32, 1, stray_bias=True)


@scenario
def lt_attributes(s: Session) -> None:
    s.free_call("LtDestroy", s.create("cublasLtCreate"))
    kinds = [
        ("MatmulDesc", (COMPUTE_32F, F32.code), [0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 15, 17, 25, 26, 999]),
        ("MatrixLayout", (F16.code, 3, 4, 5), [0, 1, 2, 3, 4, 5, 6, 7, 999]),
        ("MatmulPreference", (), [0, 1, 3, 5, 8, 12, 999]),
    ]
    for kind, arguments, attributes in kinds:
        descriptor = s.create(f"cublasLt{kind}Create", *arguments)
        for attribute in attributes:
            size, value = s.scalar(I64, 0), s.scalar(I64, 0)
            s.free_call(f"Lt{kind}GetAttribute", descriptor, attribute, 0, 0, size)
            s.free_call(f"Lt{kind}GetAttribute", descriptor, attribute, value, int(s.read(size)[0]), 0)
            s.exact(size, value)
        s.free_call(f"Lt{kind}SetAttribute", descriptor, 1, value, 3)
        s.free_call(f"Lt{kind}SetAttribute", descriptor, 1, 0, 4)
        s.free_call(f"Lt{kind}SetAttribute", 0, 1, value, 4)
        s.free_call(f"Lt{kind}Destroy", descriptor)
