"""CuPy and JAX on whole programs, and JAX on their first runs."""

import math
import multiprocessing
import os
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from jitted import jitted, load_jax
from numpy.typing import NDArray
from peer import Job, ensure_close, peer, shared
from programs import PROGRAMS, Array, Arrays

COMPARED = 1 << 14
Shapes = list[tuple[int, ...]]


def noise(shape: tuple[int, ...], number: int) -> NDArray[np.float32]:
    """The input with this number, as the Rust side makes it."""
    bits = np.arange(math.prod(shape), dtype=np.uint32) + np.uint32((number + 1) << 28)
    for _ in range(3):
        bits ^= bits >> 15
        bits *= np.uint32(0x9E3779B1)
    return ((bits >> 8).astype(np.float32) / np.float32(1 << 24)).reshape(shape)


def inputs(shapes: Shapes) -> list[NDArray[np.float32]]:
    return [noise(shape, number) for number, shape in enumerate(shapes)]


def ensure_agrees(name: str, tolerance: float, result: Array) -> None:
    sample = result.ravel()[:: math.ceil(result.size / COMPARED) | 1]
    ensure_close(sample.tolist(), shared(f"programs/{name}"), tolerance)


def cupy_arrays() -> Arrays:
    import cupy
    from cupyx.scipy import linalg, ndimage

    def put(array: Array, place: Any, values: Any) -> Array:
        array[place] = values
        return array

    def add_at(array: Array, indices: Array, values: Array) -> Array:
        cupy.add.at(array, indices, values)
        return array

    def repeat(times: int, step: Callable[[int, Any], Any], state: Any) -> Any:
        for number in range(times):
            state = step(number, state)
        return state

    random, windows = cupy.random.default_rng(1), cupy.lib.stride_tricks.sliding_window_view
    return Arrays(
        np=cupy,
        put=put,
        add_at=add_at,
        repeat=repeat,
        bincount=cupy.bincount,
        frames=lambda signal, size, hop: windows(signal, size)[::hop],
        median_3x3=lambda picture: ndimage.median_filter(picture, 3, mode="nearest"),
        normal=lambda shape: random.standard_normal(shape, dtype="f4"),
        solve_lower=partial(linalg.solve_triangular, lower=True),
        # The tensor cores take both kinds of half at one rate.
        half="f2",
    )


def jax_arrays() -> Arrays:
    jax = load_jax()
    jnp = jax.numpy

    def median_3x3(picture: Array) -> Array:
        """By comparisons, which JAX fuses. Sorting the nine takes it far longer."""

        def in_order(a: Array, b: Array, c: Array) -> tuple[Array, Array, Array]:
            low, high = jnp.minimum(a, b), jnp.maximum(a, b)
            return jnp.minimum(low, c), jnp.clip(c, low, high), jnp.maximum(high, c)

        padded = jnp.pad(picture, 1, mode="edge")
        columns = in_order(padded[:-2], padded[1:-1], padded[2:])
        low, middle, high = (in_order(a[:, :-2], a[:, 1:-1], a[:, 2:]) for a in columns)
        return in_order(low[2], middle[1], high[0])[1]

    def frames(signal: Array, size: int, hop: int) -> Array:
        starts = jnp.arange(0, len(signal) - size + 1, hop, dtype="i4")
        return jax.vmap(lambda start: jax.lax.dynamic_slice(signal, (start,), (size,)))(starts)

    return Arrays(
        np=jnp,
        put=lambda array, place, values: array.at[place].set(values),
        add_at=lambda array, indices, values: array.at[indices].add(values),
        repeat=partial(jax.lax.fori_loop, 0),
        bincount=lambda values, weights, bins: jnp.bincount(values, weights, length=bins),
        frames=frames,
        median_3x3=median_3x3,
        normal=lambda shape: jax.random.normal(jax.random.key(1), shape, "f4"),
        solve_lower=partial(jax.scipy.linalg.solve_triangular, lower=True),
        half=jnp.bfloat16,
    )


def with_cupy(program: Callable[..., Array], tolerance: float, shapes: Shapes) -> Job:
    import cupy

    cupy.get_default_memory_pool().free_all_blocks()
    return Job(
        work=partial(program, cupy_arrays(), *map(cupy.asarray, inputs(shapes))),
        check=partial(ensure_agrees, program.__name__, tolerance),
        synchronize=cupy.cuda.Device().synchronize,
    )


def with_jax(program: Callable[..., Array], tolerance: float, shapes: Shapes) -> Job:
    check = partial(ensure_agrees, program.__name__, tolerance)
    return jitted(partial(program, jax_arrays()), *inputs(shapes), check=check)


def time_first_call(*entry: Any) -> float:
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    job = with_jax(*entry)
    start = time.perf_counter()
    job.work()
    return time.perf_counter() - start


def first_run(*entry: Any) -> float:
    """In a new process, from inputs on the device to the first result."""
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["jax"])
    with processes.Pool(1) as pool:
        return pool.apply(time_first_call, entry)


for entry in PROGRAMS:
    name = entry[0].__name__
    peer(f"programs/{name}", "cupy")(partial(with_cupy, *entry))
    peer(f"programs/{name}", "jax")(partial(with_jax, *entry))
    peer(f"first_run/{name}", "jax")(partial(first_run, *entry))
