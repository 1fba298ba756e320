"""The manual's examples print what their comments say."""

import re
import runpy
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.py"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_example(path, capsys):
    source = path.read_text()
    for module in re.findall(r"^(?:import|from) (\w+)", source, re.MULTILINE):
        pytest.importorskip(module)
    runpy.run_path(str(path))
    promised = re.findall(r"^ *print\(.*  # (.*)", source, re.MULTILINE)
    assert promised
    assert re.findall(r"[\w/-]+", capsys.readouterr().out) == re.findall(r"[\w/-]+", " ".join(promised))
