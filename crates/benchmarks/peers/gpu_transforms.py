"""CuPy on the rows in which element-wise work stands beside a Fourier transform."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from peer import Job, ensure_close, peer

Shape = tuple[int, ...]
Expression = Callable[[Any, Any], Any]

SQUARE = (4096, 4096)


def random(shape: Shape, dtype: str) -> Any:
    import cupy

    parts = cupy.random.default_rng(len(shape)).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if dtype[0] == "c" else parts[0]).astype(dtype)


def job(expression: Expression, first: tuple[Shape, str], second: tuple[Shape, str]) -> Job:
    import cupy

    inputs = random(*first), random(*second)
    if expression is circular:
        # Only the spectrum of a real array has the symmetry that the inverse relies on.
        inputs = inputs[0], cupy.fft.rfftn(random(*first))

    def check(result: Any) -> None:
        exact = expression(*(x.astype(np.result_type(x.dtype, "f8")) for x in inputs))
        step = exact.size // 4096 | 1
        ensure_close(result.ravel()[::step].get(), exact.ravel()[::step].get(), 1e-3)

    return Job(partial(expression, *inputs), check, cupy.cuda.Device().synchronize)


def case(row: str, expression: Expression, *inputs: tuple[Shape, str]) -> None:
    peer(row, "cupy")(partial(job, expression, *inputs))


def row_filter(x: Any, response: Any) -> Any:
    from cupy import fft

    return fft.ifft(fft.fft(x) * response)


def power_spectrum(x: Any, window: Any) -> Any:
    import cupy

    return cupy.abs(cupy.fft.fft(x * window)) ** 2


def circular(x: Any, spectrum: Any) -> Any:
    from cupy import fft

    return fft.irfftn(fft.rfftn(x) * spectrum)


def convolve(x: Any, taps: Any) -> Any:
    from cupyx.scipy import signal

    return signal.fftconvolve(x, taps, mode="same")


for variant, rows, real, pair in [
    ("", SQUARE, "f4", "c8"),
    ("/256", (65536, 256), "f4", "c8"),
    ("/1000", (16384, 1000), "f4", "c8"),
    ("/f64", SQUARE, "f8", "c16"),
]:
    case(f"row_filter{variant}", row_filter, (rows, pair), (rows[1:], pair))
    case(f"power_spectrum{variant}", power_spectrum, (rows, pair), (rows[1:], real))

case("circular", circular, (SQUARE, "f4"), ((4096, 2049), "c8"))
BOXES: list[tuple[str, Shape, int, str, str]] = [
    ("1920x1080", (1080, 1920), 65, "f4", "c8"),
    ("256_cubed", (256, 256, 256), 9, "f4", "c8"),
    ("f64", SQUARE, 65, "f8", "c16"),
]
for variant, box, side, real, pair in BOXES:
    case(f"circular/{variant}", circular, (box, real), ((*box[:-1], box[-1] // 2 + 1), pair))
    case(f"fftconvolve/{variant}", convolve, (box, real), ((side,) * len(box), real))
