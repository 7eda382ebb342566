"""NumPy on the dense rows, which like us it computes in double precision, and SciPy's CG."""

from functools import partial

import numpy as np
from factorisations import add_dense_rows, ensure_factors
from peer import Job, ensure_close, peer
from scipy import sparse
from scipy.sparse.linalg import cg


def dense(name: str, shape: tuple[int, ...]) -> Job:
    a = np.random.default_rng(1).standard_normal(shape, dtype=np.float32)
    if name in ("cholesky", "eigh"):
        a = a @ a.mT + shape[-1] * np.eye(shape[-1], dtype=np.float32)
    b = a.sum(-1, keepdims=True)
    operands = (a, b) if name == "solve" else (a,)
    return Job(partial(getattr(np.linalg, name), *operands), partial(ensure_factors, name, a, b))


add_dense_rows("numpy", dense, 4096)


@peer("sparse_cg", "numpy")
def sparse_cg() -> Job:
    side = 1024
    line = sparse.diags_array([-1, 2, -1], offsets=[-1, 0, 1], shape=(side, side), dtype="f4")
    a = sparse.kronsum(line, line, format="csr")
    b = np.random.default_rng(1).standard_normal(side * side, dtype=np.float32)
    return Job(
        work=lambda: cg(a, b, rtol=0, maxiter=200)[0],
        check=lambda x: ensure_close(a @ x, b, 0.3),
    )
