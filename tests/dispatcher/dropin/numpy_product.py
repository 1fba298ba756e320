"""Run under `gemmux exec --kernel 'cpu/*' --trace FILE`: the products of NumPy, and of any SciPy, must be ours."""

import csv
import importlib
import importlib.util
import os
from pathlib import Path

import numpy as np

TYPES = {"float32": "f32", "float64": "f64", "complex64": "c32", "complex128": "c64"}


def main() -> None:
    random = np.random.default_rng(1)
    np.seterr(all="raise")
    blas = importlib.import_module("scipy.linalg.blas") if importlib.util.find_spec("scipy") else None
    for dtype in TYPES:
        real, imag = random.integers(-3, 4, (2, 2, 150, 150))
        a, b = (real + 1j * imag if "complex" in dtype else real).astype(dtype)
        for left, right in (a, b), (a.T, b), (a[:70, :90], b[3:, 5:95].T):
            # Small integers make every product exact, and einsum does not call the BLAS.
            assert np.array_equal(left @ right, np.einsum("ik,kj", left, right)), dtype
        if blas:
            gemm = blas.get_blas_funcs("gemm", (a, b))
            assert np.array_equal(gemm(1, a[:33], b), np.einsum("ik,kj", a[:33], b)), dtype

    rows = csv.DictReader(Path(os.environ["GEMMUX_TRACE"]).read_text(encoding="utf-8").splitlines())
    taken = sorted(row["in"] for row in rows if row["kernel"].startswith("cpu/"))
    assert taken == sorted((4 if blas else 3) * list(TYPES.values())), taken
    print(f"NumPy {np.__version__} made {len(taken)} exact products through gemmux.")

    x = random.integers(-3, 4, (300, 70)).astype("float64")
    assert np.array_equal(x.T @ x, np.einsum("ki,kj", x, x))
    assert ",level3/dsyrk" in Path(os.environ["GEMMUX_TRACE"]).read_text(encoding="utf-8")


if __name__ == "__main__":
    main()
