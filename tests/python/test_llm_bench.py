"""The script that races bench/workloads/llm.csv, on shrunken rows."""

import csv
import gc
import importlib
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "bench" / "scripts" / "pytorch"


@pytest.fixture
def llm(monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.syspath_prepend(SCRIPTS)
    stream = torch.cuda.current_stream() if torch.cuda.is_available() else None
    with torch.enable_grad(), torch.cuda.stream(stream):  # the script changes both
        yield importlib.import_module("llm")


@pytest.fixture
def run(llm, monkeypatch, tmp_path):
    """Returns the exit status, and the results by name."""
    rows = [cells for _, cells in llm.llm_rows.load(llm.WORKLOAD)]
    with (tmp_path / "small.csv").open("w") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(
            row | {"m": 256, "k": 512, "tokens": 8, "experts": min(int(row["experts"]), 9)} for row in rows
        )

    def run(*options):
        out = tmp_path / "out.csv"
        monkeypatch.setattr(sys, "argv", ["llm.py", str(tmp_path / "small.csv"), "--seconds=0", f"-o{out}", *options])
        status, lines = llm.main(), out.read_text().splitlines()
        return status, {row["name"]: row for row in csv.DictReader(line for line in lines if line[0] != "#")}

    return run


def test_routings_are_those_of_the_workload(llm):
    for row, cells in llm.llm_rows.load(llm.WORKLOAD):
        if row.experts:
            sizes = list(map(len, llm.llm_rows.route(row.experts, row.tokens, row.top_k)))
            assert [sum(sizes), sum(map(bool, sizes)), max(sizes)] == [
                int(cells[key]) for key in ("rows", "active", "largest")
            ]


def test_every_row_is_right_and_timed(run):
    _, rows = run()
    assert len(rows) == 68 and [name for name, row in rows.items() if not row["us"] or "/" not in row["kernel"]] == []


def test_a_wrong_row_has_no_time_and_stops_no_other(run, llm, monkeypatch, capsys):
    right = llm.llm_rivals.ours
    assert run("--name=llama8b-o-8")[0] == 0
    monkeypatch.setattr(
        llm.llm_rivals, "ours", lambda row, given: (right(row, given)[0] * (1.1 if "zp" in row.weights else 1),)
    )
    status, rows = run("--name=llama8b-o-8,llama8b-down-16")
    assert [(bool(row["us"]), bool(row["peer_us"])) for row in rows.values()] == [(False, True), (True, True)]
    assert status == 1 and "wrong: result 0 at [0, " in capsys.readouterr().out


def test_a_forced_choice_is_raced_where_it_applies(run, capsys):
    status, _ = run("--name=llama8b-o-8", "--try=*", "--try=triangular/*")
    printed = capsys.readouterr().out
    assert status == 0 and "  try * " in printed and "triangular/* took no row" in printed


def test_a_dead_graph_does_not_end_a_capture(llm, gpu):
    llm.race.start()
    total = llm.torch.zeros(1, device="cuda")
    held = [[llm.race.captured(lambda: total.add_(1))]]
    held[0].append(held[0])  # only the collector frees a cycle

    def call():
        held.clear()
        if gc.isenabled():  # it may start at any allocation
            gc.collect()
        total.add_(2)

    llm.race.captured(call)()
    assert total.item() == 2 and gc.isenabled()


def test_another_thread_does_not_end_a_capture(llm, gpu):
    llm.race.start()
    total, other = llm.torch.zeros(1, device="cuda"), llm.torch.cuda.Stream()

    def call():
        with ThreadPoolExecutor() as threads:
            threads.submit(other.synchronize).result()
        total.add_(2)

    llm.race.captured(call)()
    assert total.item() == 2
