"""A second Python under `gemmux exec`, which runs what this one asks of it. The two can so take turns on one GPU."""

import csv
import importlib
import os
import pickle
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


class Twin:
    def __init__(self, gemmux: str, options: Sequence[str], module: str, trace: Path | None) -> None:
        """The twin starts to import `module` at once, since that takes seconds."""
        self.folder = tempfile.TemporaryDirectory()
        self.trace = trace or Path(self.folder.name, "trace.csv")
        command = [gemmux, "exec", "--trace", str(self.trace), *options, "--", sys.executable, "-B", __file__, module]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump((function, arguments), self.process.stdin)
            self.process.stdin.flush()
            result: Result = pickle.load(self.process.stdout)
        except (BrokenPipeError, EOFError):
            sys.exit(f"the preloaded process ended with status {self.process.wait()}")
        return result

    def finish(self) -> Counter[str]:
        """Ends the twin, and counts its calls as "taken" and "passed on"."""
        self.process.communicate()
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
