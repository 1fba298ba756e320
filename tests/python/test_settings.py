"""Contexts, plugins, explanations, and what the package brings with it."""

import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import gemmux
import numpy as np
import pytest

A = np.ones((40, 30), np.float32)


def run_python(code, *arguments):
    return subprocess.run([sys.executable, "-c", code, *arguments], check=True, capture_output=True, text=True).stdout


def test_import_needs_no_framework():
    assert run_python("import gemmux, sys; print({'numpy', 'torch', 'jax', 'cupy'} & set(sys.modules))") == "set()\n"


def test_explain_names_the_rule_and_the_kernel(tmp_path):
    config = tmp_path / "rüles.json"
    config.write_text(json.dumps({"version": 1, "rules": [{"name": "mine", "when": {"k": 30}, "use": "cpu/portable"}]}))
    with gemmux.Context(config=config):
        explanation = gemmux.explain(A, A.T)
        assert gemmux.explain(A.T, A).rule != "mine"
    assert (explanation.rule, explanation.kernel) == ("mine", "cpu/portable")
    assert [verdict.kernel for verdict in explanation.verdicts if not verdict.reason] == ["cpu/portable"]
    assert "40x40x30" in explanation.problem
    assert "mine" in str(explanation) and "cpu/portable" in str(explanation)
    assert gemmux.explain(A, A.T).rule != "mine"


def test_explain_for_a_gpu_that_is_not_there():
    if not (gemmux.PREFIX / "lib/gemmux/plugins/tensorop_sm90.so").exists():
        pytest.skip("needs the CUDA plugins")
    large = np.empty((4096, 4096), np.float16)
    assert gemmux.explain(large, large, sm=90).kernel.startswith("tensorop_sm90/")
    assert gemmux.explain(large, large, sm=80).kernel.startswith("tensorop_sm80/")


def test_only_a_matrix_times_its_own_transpose_is_mirrored():
    x, square = (np.random.default_rng(0).integers(-2, 3, (rows, 264)).astype(np.float16) for rows in (24, 264))
    cases = [(x.T, x, True), (square, square.T, True), (x.T, x.copy(), False), (square, square, False)]
    for a, b, is_mirrored in [*cases, (x.T[:256], x, False), (x[::2].T, x[:12], False)]:
        assert ("mirrored" in gemmux.explain(a, b).problem) == is_mirrored
        np.testing.assert_array_equal(gemmux.matmul(a, b), a @ b)


@pytest.mark.parametrize(("dtype", "applies"), [(np.float64, True), (np.complex64, True), (np.float16, False)])
def test_emulation_concerns_only_the_wide_types(dtype, applies):
    a = A.astype(dtype)
    assert ("emulate" in gemmux.explain(a, a.T, math="emulate").problem) == applies


def test_contexts_nest_and_belong_to_their_thread():
    def rule():
        return gemmux.explain(A, A.T).rule

    usual, forcing = rule(), gemmux.Context(kernel="cpu/portable")
    with forcing, ThreadPoolExecutor() as pool:
        forced = rule()
        with gemmux.Context():
            assert rule() == usual
        assert rule() == forced != usual == pool.submit(rule).result()
        forcing.make_default()
        assert pool.submit(rule).result() == forced
        gemmux.Context().make_default()


def test_threads_share_a_context():
    def multiply(size):
        a = np.full((size, size), 2.0)
        return all((gemmux.matmul(a, a) == 4 * size).all() for _ in range(20))

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(multiply, range(1, 100)))


def test_a_folder_of_plugins_computes_the_product(doubles, tmp_path):
    shutil.copy(doubles / "first_abi.so", tmp_path / "mine.so")
    code = """
import gemmux, numpy, sys
print(gemmux.load_plugins(sys.argv[1]))
a = numpy.ones((3, 3), "float32")
with gemmux.Context(kernel="mine"):
    print(gemmux.explain(a, a).kernel.split("/")[0], gemmux.matmul(a, a).sum())
"""
    assert run_python(code, tmp_path) == "['mine']\nmine 27.0\n"
    with pytest.raises(RuntimeError, match="none.so"):
        gemmux.load_plugins(tmp_path / "none.so")


def test_the_command_finds_its_plugins_and_leaves_signals_alone():
    command = [sys.executable, "-m", "gemmux"]
    assert gemmux.__version__ in subprocess.check_output([*command, "--version"], text=True)
    assert "1 passed" in subprocess.check_output([*command, "check", "--quick", "--kernel", "cpu/portable"], text=True)
    killed = subprocess.run([*command, "exec", "--quiet", "--", "sh", "-c", "kill -PIPE $$"], check=False)
    assert killed.returncode == -signal.SIGPIPE
