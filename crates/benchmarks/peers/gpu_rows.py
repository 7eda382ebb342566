"""CuPy and PyTorch on the rows that normalise along an axis, and CuPy on stencils and filters.

PyTorch calls its own kernel for each job. CuPy's result is checked against itself in double
precision, and PyTorch's against that too.
"""

from functools import partial
from typing import Any

from gpu_arrays import AWKWARD, SQUARE, Expression, Shape, laplacian, random_arrays
from peer import Job, ensure_close, peer

EPSILON = 1e-5
VARIANTS: list[tuple[str, Shape, int, str]] = [
    ("", SQUARE, 1, "f4"),
    ("/awkward", AWKWARD, 1, "f4"),
    ("/rows_of_10", (1 << 22, 10), 1, "f4"),
    ("/rows_of_100", (1 << 19, 100), 1, "f4"),
    ("/rows_of_768", (1 << 16, 768), 1, "f4"),
    ("/rows_of_32000", (2048, 32000), 1, "f4"),
    ("/long_rows", (64, 1 << 20), 1, "f4"),
    ("/columns", SQUARE, 0, "f4"),
    ("/middle", (256, 512, 512), 1, "f4"),
    ("/f64", SQUARE, 1, "f8"),
]


def softmax(axis: int, xp: Any, x: Any) -> Any:
    if xp.__name__ == "torch":
        return xp.softmax(x, axis)
    powers = xp.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def layer_norm(axis: int, xp: Any, x: Any, gain: Any, bias: Any) -> Any:
    if xp.__name__ == "torch":
        rows = x.movedim(axis, -1)
        weights = gain.ravel(), bias.ravel()
        done = xp.nn.functional.layer_norm(rows, rows.shape[-1:], *weights, EPSILON)
        return done.movedim(-1, axis)
    centred = x - x.mean(axis, keepdims=True)
    variance = (centred * centred).mean(axis, keepdims=True)
    return centred / xp.sqrt(variance + EPSILON) * gain + bias


def job(key: str, work: Expression, shapes: list[Shape], dtype: str) -> Job:
    import cupy

    if dtype.startswith("u"):
        inputs = [(x * 256).astype(dtype) for x in random_arrays(shapes, "f4")]
    else:
        inputs = random_arrays(shapes, dtype)
    run = partial(work, cupy, *inputs)
    if key == "torch":
        import torch

        run = partial(work, torch, *map(torch.from_dlpack, inputs))

    def check(result: Any) -> None:
        actual = cupy.from_dlpack(result) if key == "torch" else result
        exact = work(cupy, *(x.astype("f8") for x in inputs))
        if dtype.startswith("u"):
            exact %= 256**actual.itemsize
        step = exact.size // 4096 | 1
        ensure_close(actual.ravel()[::step].get(), exact.ravel()[::step].get(), 1e-3)

    return Job(run, check, cupy.cuda.Device().synchronize)


def gaussian(sigma: float, _: Any, a: Any) -> Any:
    from cupyx.scipy import ndimage

    return ndimage.gaussian_filter(a, (sigma, sigma, 0)[: a.ndim], mode="nearest")


def median(size: int, _: Any, a: Any) -> Any:
    from cupyx.scipy import ndimage

    return ndimage.median_filter(a, size, mode="nearest")


def add(row: str, work: Expression, shapes: list[Shape], dtype: str, *others: str) -> None:
    for key in ("cupy", *others):
        peer(row, key)(partial(job, key, work, shapes, dtype))


for name, shape, axis, dtype in VARIANTS:
    along = (shape[axis],) + (1,) * (len(shape) - 1 - axis)
    add(f"softmax{name}", partial(softmax, axis), [shape], dtype, "torch")
    add(f"layer_norm{name}", partial(layer_norm, axis), [shape, along, along], dtype, "torch")

add("stencil_u8", laplacian, [SQUARE], "u1")
add("stencil_u8/awkward", laplacian, [AWKWARD], "u1")
add("stencil_u8/u16", laplacian, [SQUARE], "u2")

add("gaussian", partial(gaussian, 0.5), [SQUARE], "f4")
add("gaussian/awkward", partial(gaussian, 0.5), [AWKWARD], "f4")
add("gaussian/f64", partial(gaussian, 0.5), [SQUARE], "f8")
add("gaussian/channels", partial(gaussian, 0.5), [(4096, 4096, 3)], "f4")
add("gaussian/9x9", partial(gaussian, 1.0), [SQUARE], "f4")
add("gaussian/17x17", partial(gaussian, 2.0), [SQUARE], "f4")

add("median", partial(median, 3), [SQUARE], "u1")
add("median/5x5", partial(median, 5), [SQUARE], "u1")
add("median/awkward", partial(median, 3), [AWKWARD], "u1")
add("median/f32", partial(median, 3), [SQUARE], "f4")
