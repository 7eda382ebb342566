"""JAX as a peer. The key is `jax`."""

import os
from collections.abc import Callable
from typing import Any

from peer import Job


def load_jax() -> Any:
    """JAX with `f64`. It takes memory as it needs it, since other peers share the process."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    jax.config.update("jax_enable_x64", True)
    return jax


def jitted(function: Callable[..., Any], *operands: Any, check: Callable[[Any], None]) -> Job:
    """`function` compiled as a whole, on operands that are on the device."""
    jax = load_jax()
    compiled, on_device = jax.jit(function), jax.block_until_ready(jax.device_put(operands))
    return Job(work=lambda: jax.block_until_ready(compiled(*on_device)), check=check)
