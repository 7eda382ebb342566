"""CuPy and PyTorch on assignments, gathers, masks, counts, scans and sorts.

Each case is one function of a module that is either of the two. PyTorch's result is checked against
CuPy's, and CuPy's against a second run.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from peer import Job, ensure_close, peer

LEN = 1 << 26
SQUARE = (8192, 8192)

Inputs = Callable[[Any], list[Any]]


def job(key: str, work: Callable[..., Any], make: Inputs) -> Job:
    import cupy

    inputs = make(cupy.random.default_rng(1))
    run = partial(work, cupy, *inputs)
    if key == "torch":
        import torch

        run = partial(work, torch, *map(torch.from_dlpack, inputs))

    def check(result: Any) -> None:
        actual, expected = cupy.from_dlpack(result), work(cupy, *inputs)
        step = expected.size // 4096 | 1
        ensure_close(actual.ravel()[::step].get(), expected.ravel()[::step].get(), 1e-3)

    return Job(run, check, cupy.cuda.Device().synchronize)


def case(row: str, work: Callable[..., Any], make: Inputs, *keys: str) -> None:
    for key in ("cupy", *keys):
        peer(row, key)(partial(job, key, work, make))


def floats(*shapes: tuple[int, ...]) -> Inputs:
    return lambda random: [random.random(shape, dtype="f4") for shape in shapes]


def labels(end: int) -> Inputs:
    return lambda random: [random.integers(0, 1024, LEN, dtype="i4") % end]


def indexed(random: Any) -> list[Any]:
    return [random.random(LEN, dtype="f4"), random.integers(0, LEN, LEN)]


def table_and_bytes(random: Any) -> list[Any]:
    return [random.integers(0, 256, size).astype("u1") for size in (256, LEN)]


def masked(random: Any) -> list[Any]:
    values = random.random(LEN, dtype="f4")
    return [values, values < 0.5]


def row_update(_: Any, a: Any, b: Any) -> Any:
    for row in range(1, 201):
        a[row] = a[row - 1] * 0.5 + b[row]
    return a


case("row_update", row_update, floats((4096, 4096), (4096, 4096)))
case("row_update/odd", row_update, floats((4095, 4095), (4095, 4095)))
case("cumulative_sum", lambda xp, a: xp.cumsum(a, 0), floats((LEN,)), "torch")
case("cumulative_sum/rows", lambda xp, a: xp.cumsum(a, 1), floats(SQUARE), "torch")
case("cumulative_sum/rows_of_16", lambda xp, a: xp.cumsum(a, 1), floats((LEN // 16, 16)), "torch")
case("cumulative_sum/columns", lambda xp, a: xp.cumsum(a, 0), floats(SQUARE), "torch")
case("sort", lambda xp, a: xp.sort(a), floats((LEN,)))
case("sort/f64", lambda xp, a: xp.sort(a), lambda random: [random.random(LEN)])
case("sort/argsort", lambda xp, a: xp.argsort(a), floats((LEN,)))
case("sort/rows", lambda xp, a: xp.sort(a), floats(SQUARE))
case("sort/rows_of_128", lambda xp, a: xp.sort(a), floats((LEN // 128, 128)))
case("take", lambda xp, a, at: xp.take(a, at), indexed)
case("take/table", lambda xp, a, at: xp.take(a, at), table_and_bytes)
case("compress", lambda _, a, mask: a[mask], masked, "torch")
case("bincount", lambda xp, a: xp.bincount(a, minlength=1024), labels(1024), "torch")
case("bincount/equal", lambda xp, a: xp.bincount(a, minlength=1024), labels(1), "torch")
