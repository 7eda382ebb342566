"""JAX's `fori_loop` and CuPy's plain loop on many small steps.

Each step is one function of a module that is `jax.numpy`, CuPy or, for the reference, NumPy.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from jitted import jitted, load_jax
from peer import Job, ensure_close, peer

State = tuple[Any, ...]
Step = Callable[[Any, State], State]

TOLERANCE = 1e-200  # No residual gets this small.


def conjugate_gradients(xp: Any, state: State) -> State:
    x, r, p, rr = state
    wide = xp.pad(p, 1)
    q = 4 * p - wide[:-2, 1:-1] - wide[2:, 1:-1] - wide[1:-1, :-2] - wide[1:-1, 2:]
    alpha = rr / (p * q).sum()
    x, r = x + alpha * p, r - alpha * q
    new = (r * r).sum()
    return x, r, r + new / rr * p, new


def poisson(side: int) -> State:
    b = np.random.default_rng(1).random((side, side))
    return np.zeros_like(b), b, b, np.asarray((b * b).sum())


def lorenz(_: Any, state: State) -> State:
    x, y, z = state
    dx, dy, dz = 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z
    return x + 0.001 * dx, y + 0.001 * dy, z + 0.001 * dz


def points() -> State:
    return tuple(np.random.default_rng(1).random((3, 64), dtype="f4"))


def repeat(xp: Any, step: Step, steps: int, state: State, stops: bool = False) -> State:
    for _ in range(steps):
        if stops and state[-1] < TOLERANCE:
            break
        state = step(xp, state)
    return state


def job(key: str, step: Step, steps: int, make: Callable[[], State], stops: bool = False) -> Job:
    import cupy

    start = make()
    plain = partial(repeat, cupy, step, steps, tuple(map(cupy.asarray, start)), stops)

    def check(result: State) -> None:
        on_host = start[0].size <= 1 << 16
        expected = repeat(np, step, steps, start) if on_host else plain()
        ensure_close(cupy.asnumpy(result[0]), cupy.asnumpy(expected[0]), 1e-3)

    if key == "cupy":
        return Job(plain, check, cupy.cuda.Device().synchronize)
    jax = load_jax()

    def whole(*state: Any) -> Any:
        return jax.lax.fori_loop(0, steps, lambda _, now: step(jax.numpy, now), state)

    def until(*state: Any) -> Any:
        return jax.lax.while_loop(
            lambda now: (now[0] < steps) & ~(now[1][-1] < TOLERANCE),
            lambda now: (now[0] + 1, step(jax.numpy, now[1])),
            (0, state),
        )[1]

    return jitted(until if stops else whole, *start, check=check)


SMALL = (conjugate_gradients, 200, partial(poisson, 256))

for name in ("cupy", "jax"):
    peer("cg_small", name)(partial(job, name, *SMALL))
    peer("cg_small/until", name)(partial(job, name, *SMALL, stops=True))
    peer("cg_large", name)(partial(job, name, conjugate_gradients, 200, partial(poisson, 2048)))
    peer("ode_tiny", name)(partial(job, name, lorenz, 1000, points))
for variant in ("traced_each_time", "plain"):
    peer(f"cg_small/{variant}", "cupy")(partial(job, "cupy", *SMALL))
