"""The CPU rows in NumPy and SciPy, each in its best ordinary form, with every core on offer."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from peer import Job, peer
from scipy import fft, ndimage, signal, special

Array = NDArray[Any]

N = 4096
SQUARE = (N, N)
TAPS = (65, 65)
TABLE = ~np.arange(256).astype("u1")


def add_row(
    row: str,
    work: Callable[..., Any],
    shapes: Sequence[tuple[int, ...]] = (SQUARE,),
    dtype: str = "f4",
    operations: int = 1,
) -> None:
    """Times `work` on random arrays. NumPy is its own reference, so the check is that it gave
    finite numbers and did not slow itself down by widening them."""

    def check(result: Array) -> None:
        if not np.isfinite(result).all():
            raise ValueError("the result is not finite")
        if result.dtype.kind in "fc" and np.finfo(result.dtype).bits != np.finfo(dtype).bits:
            raise TypeError(f"the result is {result.dtype}, from inputs of {np.dtype(dtype)}")

    @peer(row, "numpy")
    def setup() -> Job:
        random = np.random.default_rng(1)
        inputs = [random.random(shape).astype(dtype) for shape in shapes]
        return Job(work=lambda: work(*inputs), check=check, operations=operations)


def formula(a: Array, b: Array, c: Array) -> Any:
    return np.tanh(a * b + c) * 0.5 + a


def stencil(a: Array) -> Array:
    result: Array = a * np.array(-4).astype(a.dtype)
    result[1:] += a[:-1]
    result[:-1] += a[1:]
    result[:, 1:] += a[:, :-1]
    result[:, :-1] += a[:, 1:]
    return result


def layer_norm(a: Array, gain: Array, bias: Array) -> Any:
    centred = a - a.mean(1, keepdims=True)
    return centred / np.sqrt((centred * centred).mean(1, keepdims=True) + 1e-5) * gain + bias


def median(_: Array, a: Array) -> Any:
    return ndimage.median_filter(a, 3, mode="nearest")


def square_of_bytes(x: Array) -> Array:
    return (x * 256).astype("u1").reshape(SQUARE)


def rotate(a: Array) -> Any:
    return ndimage.rotate(a, 30, reshape=False, order=1, mode="grid-constant")


def convolve(a: Array, taps: Array) -> Any:
    """Overlap-add, which beats `fftconvolve` for a filter this small."""
    with fft.set_workers(-1):
        return signal.oaconvolve(a, taps, mode="same")


def row_update(a: Array, b: Array) -> Array:
    for row in range(1, 201):
        a[row] = a[row - 1] * 0.5 + b[row]
    return a


def add_indexed_row(row: str, work: Callable[..., Any], choose: Callable[[Array], Array]) -> None:
    """Times `work` on random numbers and on the indices or mask that `choose` makes of others."""

    def check(result: Array) -> None:
        if not (result.size > 0 and np.isfinite(result).all()):
            raise ValueError("the result is empty or not finite")

    @peer(row, "numpy")
    def setup() -> Job:
        random = np.random.default_rng(1)
        values, chosen = random.random(N * N, dtype=np.float32), choose(random.random(N * N))
        return Job(work=lambda: work(values, chosen), check=check)


add_row("elementwise", formula, [SQUARE] * 3)
add_row("elementwise/odd", formula, [(N - 1, N + 1)] * 3)
add_row("elementwise/f64", formula, [SQUARE] * 3, "f8")
add_row("elementwise/add", np.add, [SQUARE] * 2)
add_row("elementwise/maths", lambda a, b: np.sin(a) * np.exp(-b) + np.log(b + 1), [SQUARE] * 2)
add_row("elementwise/broadcast", lambda a, column, row: a * column + row, [SQUARE, (N, 1), (N,)])
add_row("elementwise/complex", lambda p, q: np.abs(p * q.conj()), [SQUARE] * 2, "c8")
add_row("dot", np.vdot, [SQUARE] * 2)
add_row("reduce/rows", lambda a: a.sum(1))
add_row("reduce/columns", lambda a: a.sum(0))
add_row("reduce/rows_of_4", lambda a: a.reshape(-1, 4).sum(1))
add_row("reduce/rows_of_128", lambda a: a.reshape(-1, 128).sum(1))
add_row("reduce/max", lambda a: a.max(1))
add_row("reduce/argmax", lambda a: a.argmax(1))
add_row("tiny", lambda s: np.tanh(s * s + s), [(32,)], operations=1000)
add_row("transpose_add", lambda a, b: a.T + b, [SQUARE] * 2)
add_row("view/permute", lambda a: a.reshape(256, 256, 256).transpose(2, 0, 1).copy())
add_row("view/planes", lambda a: a.reshape(-1, 4).T.copy())
add_row("view/roll", lambda a: np.roll(a, 100, 1))
add_row("view/concatenate", lambda a: np.concatenate([a, a], 1))
add_row("stencil", stencil)
add_row("softmax", lambda a: special.softmax(a, 1))
add_row("softmax/columns", lambda a: special.softmax(a, 0))
add_row("layer_norm", layer_norm, [SQUARE, (N,), (N,)])
add_indexed_row("stencil_u8", lambda _, a: stencil(a), square_of_bytes)
add_row("gaussian", lambda a: ndimage.gaussian_filter(a, 0.5, mode="nearest"))
add_indexed_row("median", median, square_of_bytes)
add_row("rotate", rotate)
add_row("fft/c2c", lambda a: fft.fft(a, workers=-1), [(1 << 20,)], "c8")
add_row("fft/r2c", lambda a: fft.rfft2(a, workers=-1))
add_row("fftconvolve", convolve, [SQUARE, TAPS])
add_row("fftconvolve_host", convolve, [SQUARE, TAPS])
add_row("matmul", np.matmul, [(2048, 2048)] * 2)
add_row("matmul/f64", np.matmul, [(2048, 2048)] * 2, "f8")
add_row("matmul/odd", np.matmul, [(1001, 1003), (1003, 999)])
add_row("matmul/transposed", lambda a, b: a @ b.T, [(2048, 2048)] * 2)
add_row("matmul/vector", np.matmul, [SQUARE, (N,)])
add_row("small_matmul", np.matmul, [(1_000_000, 3, 3)] * 2)
add_row("row_update", row_update, [SQUARE] * 2)
add_row("cumulative_sum", np.cumsum)
add_row("cumulative_sum/rows", lambda a: a.cumsum(1))
add_row("cumulative_sum/columns", lambda a: a.cumsum(0))
add_row("sort", np.sort, [(N * N,)])
add_row("sort/rows", np.sort)
add_row("sort/rows_of_128", np.sort, [(N * N // 128, 128)])
add_row("sort/f64", np.sort, [(N * N,)], "f8")
add_row("sort/argsort", lambda a: np.argsort(a, stable=True), [(N * N,)])
add_indexed_row("take", np.take, lambda x: (x * N * N).astype("i8"))
add_indexed_row("take/table", lambda _, at: np.take(TABLE, at), lambda x: (x * 256).astype("u1"))
add_indexed_row("compress", lambda a, mask: np.compress(mask, a), lambda x: x < 0.5)
add_indexed_row("bincount", lambda _, at: np.bincount(at), lambda x: (x * 1024).astype("i4"))
add_indexed_row("bincount/equal", lambda _, at: np.bincount(at), lambda x: x.astype("i4"))
