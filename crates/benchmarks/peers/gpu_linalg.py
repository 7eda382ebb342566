"""PyTorch on the dense rows, and CuPy on tiny products and conjugate gradients."""

from functools import partial
from typing import Any

from factorisations import add_dense_rows, ensure_factors
from peer import Job, ensure_close, peer


def dense(name: str, shape: tuple[int, ...]) -> Job:
    import torch

    torch.manual_seed(1)
    a = torch.randn(shape, device="cuda")
    if name in ("cholesky", "eigh"):
        a = a @ a.mT + shape[-1] * torch.eye(shape[-1], device="cuda")
    b = a.sum(-1, keepdim=True)
    check = partial(ensure_factors, name, a, b)
    operands = (a, b) if name == "solve" else (a,)
    return Job(partial(getattr(torch.linalg, name), *operands), check, torch.cuda.synchronize)


add_dense_rows("torch", dense, 4096)


@peer("small_matmul", "cupy")
def small_matmul() -> Job:
    import cupy

    a, b = cupy.random.default_rng(1).random((2, 1_000_000, 3, 3), dtype="f4")
    return Job(
        work=lambda: a @ b,
        check=lambda c: ensure_close(c[-99:].get(), a[-99:].get() @ b[-99:].get(), 1e-5),
        synchronize=cupy.cuda.Device().synchronize,
    )


@peer("sparse_cg", "cupy")
def sparse_cg() -> Job:
    """A loop that never waits, as `cupyx.scipy.sparse.linalg.cg` does at each step."""
    import cupy
    from cupyx.scipy import sparse

    side = 2048
    ones = cupy.ones(side, dtype="f4")
    line = sparse.diags([-ones[1:], 2 * ones, -ones[1:]], [-1, 0, 1], format="csr", dtype="f4")
    eye = sparse.identity(side, dtype="f4", format="csr")
    a = sparse.kron(line, eye, format="csr") + sparse.kron(eye, line, format="csr")
    b = cupy.random.default_rng(1).standard_normal(side * side, dtype="f4")

    def work() -> Any:
        x, r, p = cupy.zeros_like(b), b.copy(), b.copy()
        squares = cupy.dot(r, r)
        for _ in range(200):
            q = a @ p
            alpha = squares / cupy.dot(p, q)
            x += alpha * p
            r -= alpha * q
            before, squares = squares, cupy.dot(r, r)
            p = r + (squares / before) * p
        return x

    return Job(
        work=work,
        check=lambda x: ensure_close((a @ x).get(), b.get(), 0.3),
        synchronize=cupy.cuda.Device().synchronize,
    )
