"""Calls the Rust module with the arrays of NumPy, PyTorch and CuPy, and checks what comes back.

Name the libraries to require: numpy, torch, torch-cuda or cupy. With no names, it tries all four
and skips those that are absent.
"""

import gc
import importlib.util
import sys
import traceback
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import rust_dlpack

VALUES = np.random.default_rng(7).normal(size=(6, 10)).astype(np.float32)
VIEWS: list[Callable[[Any], Any]] = [
    lambda x: x,
    lambda x: x.T,
    lambda x: x[1:5:2, 3::3],
    lambda x: x[3, 1:],
]


@dataclass
class Library:
    """What the checks need of an array library."""

    copy_in: Callable[[Any], Any]
    copy_out: Callable[[Any], Any]
    from_dlpack: Callable[[Any], Any]
    # Makes a new stream current.
    side_stream: Callable[[], AbstractContextManager[Any]] = nullcontext
    on_gpu: bool = False
    negative_strides: bool = True


def load(name: str) -> Library | None:
    """The library of that name, if this machine can run it."""
    if importlib.util.find_spec(name.removesuffix("-cuda")) is None:
        return None
    if name == "numpy":
        return Library(np.array, np.array, np.from_dlpack)
    if name == "cupy":
        import cupy

        if not cupy.cuda.is_available():
            return None
        return Library(
            cupy.array,
            cupy.asnumpy,
            cupy.from_dlpack,
            lambda: cupy.cuda.Stream(non_blocking=True),
            on_gpu=True,
        )
    import torch

    on_gpu = name == "torch-cuda"
    if on_gpu and not torch.cuda.is_available():
        return None
    return Library(
        lambda x: torch.tensor(x, device="cuda" if on_gpu else "cpu"),
        lambda x: x.cpu().numpy(),
        torch.from_dlpack,
        (lambda: torch.cuda.stream(torch.cuda.Stream())) if on_gpu else nullcontext,
        on_gpu=on_gpu,
        negative_strides=False,
    )


def assert_softmax(found: Any, of: Any) -> None:
    powers = np.exp(of.astype(np.float64))
    np.testing.assert_allclose(found, powers / powers.sum(-1, keepdims=True), rtol=1e-4)


def views_are_read_with_their_strides(library: Library) -> None:
    x = library.copy_in(VALUES)
    for view in VIEWS + ([lambda x: x[::-1, ::-2]] if library.negative_strides else []):
        result = library.from_dlpack(rust_dlpack.softmax(view(x)))
        assert_softmax(library.copy_out(result), view(VALUES))
    np.testing.assert_array_equal(library.copy_out(x), VALUES)


def rust_writes_the_callers_memory(library: Library) -> None:
    x, expected = library.copy_in(VALUES), VALUES.copy()
    rust_dlpack.fill(x[3, 1:], 2.5)
    expected[3, 1:] = 2.5
    np.testing.assert_array_equal(library.copy_out(x), expected)


def consumers_share_a_result_and_keep_it_alive(library: Library) -> None:
    result = rust_dlpack.softmax(library.copy_in(VALUES))
    first, second = library.from_dlpack(result), library.from_dlpack(result)
    result.__dlpack__()  # A capsule of the old kind, which nobody takes.
    del result
    gc.collect()
    rust_dlpack.fill(first, 4.0)
    assert (library.copy_out(second) == 4.0).all()


def work_on_a_side_stream_is_waited_for(library: Library) -> None:
    rows = 1 << 18 if library.on_gpu else 2
    with library.side_stream():
        x = library.copy_in(np.zeros((rows, 64), np.float32))
        rust_dlpack.softmax(x)  # Compiling would give the additions time to finish.
        for _ in range(128):
            x[:, :32] += 1 / 64
        result = library.from_dlpack(rust_dlpack.softmax(x))
        assert_softmax(library.copy_out(result[-1]), np.repeat([2.0, 0.0], 32))


def a_wrong_type_is_named(library: Library) -> None:
    x = library.copy_in(VALUES.astype(np.int64))
    with np.testing.assert_raises_regex(BufferError, "holds int64, not float32"):
        rust_dlpack.softmax(x)


def a_read_only_array_is_read_and_released(_: Library) -> None:
    x = VALUES.copy()
    x.flags.writeable = False
    with np.testing.assert_raises_regex(BufferError, "read-only"):
        rust_dlpack.fill(x, 0.0)
    result, alive = rust_dlpack.softmax(x), weakref.ref(x)
    del x
    assert alive() is None
    assert_softmax(np.from_dlpack(result), VALUES)


CHECKS = [
    views_are_read_with_their_strides,
    rust_writes_the_callers_memory,
    consumers_share_a_result_and_keep_it_alive,
    work_on_a_side_stream_is_waited_for,
    a_wrong_type_is_named,
]


def main(required: list[str]) -> int:
    known, failed = ["numpy", "torch", "torch-cuda", "cupy"], False
    for name in required or known:
        library = load(name) if name in known else None
        if library is None:
            print(f"{name}: absent")
            failed |= bool(required)
            continue
        for check in CHECKS + ([a_read_only_array_is_read_and_released] if name == "numpy" else []):
            try:
                check(library)
                print(f"{name}: {check.__name__}: ok", flush=True)
            except Exception:  # noqa: BLE001 - the other checks still run
                print(f"{name}: {check.__name__}: FAILED\n{traceback.format_exc()}", flush=True)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
