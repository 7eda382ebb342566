"""The sixteen programs of `benches/gpu/programs`, once for both CuPy and JAX.

Each takes an `Arrays`, which holds the few things that those two spell differently.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy import s_

Array = Any


@dataclass(frozen=True)
class Arrays:
    """A library. `put` and `add_at` may change their array, and return the new one."""

    np: Any
    put: Callable[[Array, Any, Any], Array]
    add_at: Callable[[Array, Array, Array], Array]
    repeat: Callable[[int, Callable[[Any, Any], Any], Any], Any]
    bincount: Callable[[Array, Array, int], Array]
    frames: Callable[[Array, int, int], Array]
    median_3x3: Callable[[Array], Array]
    normal: Callable[[tuple[int, int]], Array]
    solve_lower: Callable[[Array, Array], Array]
    half: Any


def jacobi(x: Arrays, start: Array) -> Array:
    def sweep(_: int, u: Array) -> Array:
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        return x.put(u, s_[1:-1, 1:-1], around * 0.25)

    return x.repeat(100, sweep, start.copy())


def heat(x: Arrays, start: Array) -> Array:
    def step(_: int, u: Array) -> Array:
        i = s_[1:-1]
        around = u[:-2, i, i] + u[2:, i, i] + u[i, :-2, i] + u[i, 2:, i]
        around = around + u[i, i, :-2] + u[i, i, 2:]
        return x.put(u, (i, i, i), u[i, i, i] + (around - u[i, i, i] * 6) * 0.125)

    return x.repeat(50, step, start.copy())


def compass(a: Array) -> tuple[Array, ...]:
    return a[1:-1, 1:-1], a[1:-1, :-2], a[1:-1, 2:], a[:-2, 1:-1], a[2:, 1:-1]


def cavity(x: Arrays, noise: Array) -> Array:
    dt, viscosity, inside = 0.1, 0.5, s_[1:-1, 1:-1]

    def step(_: int, state: tuple[Array, ...]) -> tuple[Array, ...]:
        u, v, p = state
        (uc, uw, ue, us, un), (vc, vw, ve, vs, vn) = compass(u), compass(v)
        ux, uy, vx, vy = (ue - uw) * 0.5, (un - us) * 0.5, (ve - vw) * 0.5, (vn - vs) * 0.5
        source = (ux + vy) / dt - ux * ux - uy * vx * 2 - vy * vy

        def relax(_: int, p: Array) -> Array:
            west, east, south, north = compass(p)[1:]
            p = x.put(p, inside, (west + east + south + north - source) * 0.25)
            p = x.put(p, s_[:, -1], p[:, -2])
            p = x.put(p, 0, p[1])
            p = x.put(p, s_[:, 0], p[:, 1])
            return x.put(p, -1, 0)

        p = x.repeat(20, relax, p)
        west, east, south, north = compass(p)[1:]
        carried, spread = uc * (uc - uw) + vc * (uc - us), (uw + ue + us + un - uc * 4) * viscosity
        next_u = uc + (spread - carried - (east - west) * 0.5) * dt
        carried, spread = uc * (vc - vw) + vc * (vc - vs), (vw + ve + vs + vn - vc * 4) * viscosity
        next_v = vc + (spread - carried - (north - south) * 0.5) * dt
        return x.put(x.put(u, inside, next_u), -1, 1), x.put(v, inside, next_v), p

    u, v, p = x.repeat(10, step, (noise * 0.1, x.np.zeros_like(noise), x.np.zeros_like(noise)))
    return u + v + p


def n_body(x: Arrays, start: Array, masses: Array) -> Array:
    def step(_: int, state: tuple[Array, Array]) -> tuple[Array, Array]:
        place, v = state
        apart = place[None] - place[:, None]
        squares = x.np.square(apart).sum(-1) + 0.01
        pull = masses / (squares * x.np.sqrt(squares))
        v = v + (apart * pull[..., None]).sum(1) * 1e-3
        return place + v * 1e-3, v

    return x.repeat(10, step, (start, x.np.zeros_like(start)))[1]


def mandelbrot(x: Arrays, real: Array, imaginary: Array) -> Array:
    c = ((real * 3 - 2) + 1j * (imaginary * 3 - 1.5)).astype("c8")

    def step(_: int, state: tuple[Array, Array]) -> tuple[Array, Array]:
        z, steps = state
        inside = abs(z) < 2
        return x.np.where(inside, z * z + c, z), steps + inside

    return x.repeat(100, step, (x.np.zeros_like(c), x.np.zeros(c.shape, "i4")))[1].astype("f4")


def floyd_warshall(x: Arrays, lengths: Array) -> Array:
    return x.repeat(len(lengths), lambda k, d: x.np.minimum(d, d[:, k, None] + d[k]), lengths)


def radial_histogram(x: Arrays, picture: Array) -> Array:
    side = len(picture)
    at = x.np.arange(side, dtype="f4") - side / 2
    rings = x.np.sqrt(x.np.square(at)[:, None] + x.np.square(at)).astype("i4").ravel()
    bins = int(side / 2**0.5) + 1
    return x.bincount(rings, picture.ravel(), bins) / x.bincount(rings, None, bins).astype("f4")


def sparse_product(x: Arrays, rows: Array, columns: Array, values: Array, start: Array) -> Array:
    rows, columns = (rows * len(start)).astype("i4"), (columns * len(start)).astype("i4")

    def step(_: int, vector: Array) -> Array:
        y = x.add_at(x.np.zeros_like(vector), rows, values * vector[columns])
        return y / x.np.sqrt(x.np.square(y).sum())

    return x.repeat(10, step, start)


def k_means(x: Arrays, points: Array) -> Array:
    def step(_: int, centres: Array) -> Array:
        labels = x.np.square(points[:, None] - centres).sum(-1).argmin(1)
        sums = x.add_at(x.np.zeros_like(centres), labels, points)
        return sums / x.bincount(labels, None, 32)[:, None].astype("f4")

    return x.repeat(10, step, points[:32])


def welch(x: Arrays, signal: Array) -> Array:
    frames = x.frames(signal, 1024, 512)
    level = frames - frames.mean(-1, keepdims=True)
    spectra = x.np.fft.rfft(level * x.np.hanning(1024).astype("f4"))
    return x.np.square(abs(spectra)).mean(0)


def equalise(x: Arrays, picture: Array) -> Array:
    clean = x.median_3x3((picture * 256).astype("u1"))
    table = (x.bincount(clean.ravel(), None, 256).cumsum() * 255 // clean.size).astype("u1")
    return table[clean].astype("f4")


def monte_carlo(x: Arrays, volatility: Array) -> Array:
    returns = x.normal((1 << 18, 256)) * (volatility * 0.01 + 0.01) + 1e-4
    means = (x.np.exp(returns.cumsum(1)) * 100).mean(1)
    return x.np.quantile(means, x.np.asarray([0.05, 0.5, 0.95], "f4"))


def perceptron(x: Arrays, *operands: Array) -> Array:
    batch, first, bias, second, last_bias = (((a - 0.5) * 0.25).astype(x.half) for a in operands)
    scores = (x.np.maximum(batch @ first + bias, 0) @ second + last_bias).astype("f4")
    powers = x.np.exp(scores - scores.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def convolution(x: Arrays, pictures: Array, weights: Array) -> Array:
    side, total = pictures.shape[2] - 2, 0
    for i in range(3):
        for j in range(3):
            patch = pictures[:, None, :, i : i + side, j : j + side]
            total = total + (patch * (weights[:, :, i, j, None, None] - 0.5)).sum(2)
    return x.np.maximum(total, 0)


def principal_components(x: Arrays, noise: Array) -> Array:
    samples, features = noise.shape
    data = noise * x.np.exp(x.np.linspace(-30, 0, features, dtype="f4"))
    centred = data - data.mean(0)
    axes = x.np.linalg.eigh(centred.T @ centred / (samples - 1))[1][:, -8:]
    return abs(centred @ axes)


def gaussian_process(x: Arrays, known: Array, asked: Array) -> Array:
    def kernel(a: Array, b: Array) -> Array:
        return x.np.exp(x.np.square(a[:, None] - b).sum(-1) * -4)

    values = x.np.sin(known.sum(1) * 3)[:, None]
    lower = x.np.linalg.cholesky(kernel(known, known) + x.np.eye(len(known), dtype="f4") * 0.1)
    across, whitened = x.solve_lower(lower, kernel(known, asked)), x.solve_lower(lower, values)
    return x.np.stack([(across.T @ whitened).ravel(), 1 - x.np.square(across).sum(0)])


# Each program, how far its result may be from ours, and the shapes of its inputs.
PROGRAMS: list[tuple[Callable[..., Array], float, list[tuple[int, ...]]]] = [
    (jacobi, 1e-5, [(2048, 2048)]),
    (heat, 1e-5, [(256, 256, 256)]),
    (cavity, 1e-4, [(1024, 1024)]),
    (n_body, 1e-4, [(4096, 3), (4096,)]),
    # Rounding decides when a point near the edge leaves.
    (mandelbrot, 1e-2, [(2048,), (2048, 1)]),
    (floyd_warshall, 1e-6, [(2048, 2048)]),
    (radial_histogram, 1e-3, [(4096, 4096)]),
    (sparse_product, 1e-5, [(1 << 24,), (1 << 24,), (1 << 24,), (1 << 20,)]),
    (k_means, 1e-2, [(1 << 19, 16)]),
    (welch, 1e-4, [(1 << 24,)]),
    (equalise, 0, [(4096, 4096)]),
    # Each library draws its own paths.
    (monte_carlo, 1e-2, [(1,)]),
    (perceptron, 2e-2, [(8192, 1024), (1024, 4096), (4096,), (4096, 1024), (1024,)]),
    (convolution, 1e-3, [(16, 64, 58, 58), (64, 64, 3, 3)]),
    # JAX multiplies matrices in TF32.
    (principal_components, 1e-2, [(1 << 17, 256)]),
    (gaussian_process, 1e-2, [(4096, 4), (1024, 4)]),
]
