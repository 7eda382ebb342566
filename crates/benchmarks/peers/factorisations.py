"""The check of a dense routine's result, for NumPy's arrays and PyTorch's tensors alike."""

from typing import Any

from peer import ensure_close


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
