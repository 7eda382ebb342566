"""How a Python peer joins a row.

A peer is a function in a file named `gpu_*.py` or `cpu_*.py`. It sets up its data and returns the
job to time. It imports CuPy or PyTorch inside the function, so that other rows do not pay for them:

    @peer("dot", "cupy")
    def dot() -> Job:
        import cupy

        a = cupy.random.random(1 << 20, dtype=cupy.float32)
        return Job(
            work=lambda: (a * a).sum(),
            synchronize=cupy.cuda.Device().synchronize,
            check=lambda total: ensure_close(total.get(), (a.get().astype("f8") ** 2).sum(), 1e-5),
        )

The keys are `cupy`, `cupy_fuse`, `torch`, `jax` (see `jitted.py`) and `numpy`.
"""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Job:
    """`work` is called `operations` times before each `synchronize`. `check` sees one result."""

    work: Callable[[], Any]
    check: Callable[[Any], None]
    synchronize: Callable[[], None] = lambda: None
    operations: int = 1


# One that gives a number has timed its job itself, in seconds.
Setup = Callable[[], Job | float]

PEERS: dict[str, dict[str, Setup]] = {}


def peer(row: str, key: str) -> Callable[[Setup], Setup]:
    """Registers a function as the peer `key` of the row with id `row`, such as `fft/r2c`."""

    def register(setup: Setup) -> Setup:
        PEERS.setdefault(row, {})[key] = setup
        return setup

    return register


def shared(row: str) -> Any:
    """What the Rust side has given to `Bench::share` for this row."""
    return json.loads(Path(os.environ["BENCHMARKS_SHARED"], f"{row}.json").read_text())


def ensure_close(actual: ArrayLike, expected: ArrayLike, tolerance: float) -> None:
    """Raises unless the shapes agree and the relative L2 error is at most `tolerance`."""
    result, reference = np.asarray(actual), np.asarray(expected)
    if result.shape != reference.shape:
        raise ValueError(f"the result has shape {result.shape}, not {reference.shape}")
    error = np.linalg.norm((result - reference).ravel()) / (np.linalg.norm(reference.ravel()) or 1)
    if not error <= tolerance:
        raise ValueError(f"the relative error is {error:.2e}, over {tolerance:.2e}")
