"""The `gemmux` command, which the package brings."""

import os
import signal
import sys

from gemmux import PREFIX


def main() -> None:
    # Python ignores these, and the command and the programs that it runs would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    command = str(PREFIX / "bin" / "gemmux")
    os.execv(command, [command, *sys.argv[1:]])


if __name__ == "__main__":
    main()
