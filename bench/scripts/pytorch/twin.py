"""A second Python under `gemmux exec`, which runs what this one asks of it. So the two can take turns on one GPU."""

import contextlib
import csv
import importlib
import os
import pickle
import select
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")


class TwinError(Exception):
    pass


class Twin:
    def __init__(
        self, gemmux: str | None, options: Sequence[str], module: str, trace: Path | None, timeout: float | None = None
    ) -> None:
        """Without `gemmux` it is a plain Python. It starts to import `module` at once, since that takes seconds."""
        self.folder = tempfile.TemporaryDirectory()
        self.trace = trace or Path(self.folder.name, "trace.csv")
        self.timeout = timeout
        preload = [gemmux, "exec", "--trace", str(self.trace), *options, "--"] if gemmux else []
        command = [*preload, sys.executable, "-B", __file__, module]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send(self, function: Callable[..., object], *arguments: object) -> None:
        """If the twin has ended, `receive` says so."""
        assert self.process.stdin
        with contextlib.suppress(BrokenPipeError):
            pickle.dump((function, arguments), self.process.stdin)
            self.process.stdin.flush()

    def receive(self) -> Any:
        assert self.process.stdout
        if not select.select([self.process.stdout], [], [], self.timeout)[0]:
            raise TwinError(f"a process gave no answer in {self.timeout} s")
        try:
            return pickle.load(self.process.stdout)
        except (EOFError, pickle.UnpicklingError):
            raise TwinError(f"a process ended with status {self.process.wait()}") from None

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        self.send(function, *arguments)
        result: Result = self.receive()
        return result

    def stop(self) -> None:
        """Asks the twin to end, and does not wait."""
        assert self.process.stdin
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()

    def finish(self) -> Counter[str]:
        """Ends the twin, and counts its calls as "taken" and "passed on"."""
        self.stop()
        try:
            self.process.wait(self.timeout)
        except subprocess.TimeoutExpired:
            self.process.kill()
        calls: Counter[str] = Counter()
        lines = self.trace.read_text().splitlines() if self.trace.exists() else []
        for row in csv.reader(lines[1:]):
            if row[0].endswith("is passed on"):
                calls["passed on"] += int(row[1])
            elif not row[0].startswith("#"):
                calls["passed on" if row[-1] in ("decline", "none") else "taken"] += int(row[-2])
        self.folder.cleanup()
        return calls


def serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what libraries print must not reach the pipe
    importlib.import_module(sys.argv[1])
    while True:
        try:
            function, arguments = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        pickle.dump(function(*arguments), answers)
        answers.flush()


if __name__ == "__main__":
    serve()
