"""What the dense rows share between NumPy and PyTorch: their ids, and the check of a result."""

from collections.abc import Callable
from functools import partial
from typing import Any

from peer import Job, ensure_close, peer


def add_dense_rows(key: str, job: Callable[[str, tuple[int, ...]], Job], order: int) -> None:
    """Registers the `job` of each routine, for one matrix of this order and for many small ones."""
    for name in ("solve", "cholesky", "qr", "eigh"):
        peer(f"dense/{name}", key)(partial(job, name, (order, order)))
    for variant, name in (("", "solve"), ("/cholesky", "cholesky"), ("/qr", "qr")):
        peer(f"small_solve{variant}", key)(partial(job, name, (10_000, 16, 16)))


def ensure_factors(name: str, a: Any, b: Any, result: Any) -> None:
    """Raises unless the `result` gives the end of `a` back, or that of `b` for a solve."""
    if name == "solve":
        found, wanted = a @ result, b
    elif name == "cholesky":
        found, wanted = result @ result.mT, a
    elif name == "qr":
        found, wanted = result[0] @ result[1], a
    else:
        found, wanted = (result[1] * result[0]) @ result[1].mT, a
    ensure_close(found[-16:].tolist(), wanted[-16:].tolist(), 1e-3)
