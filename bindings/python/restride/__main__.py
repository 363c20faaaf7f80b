"""Starts the restride command, which the package carries."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    package = Path(__file__).resolve().parent
    plugins = filter(None, [os.environ.get("RESTRIDE_PLUGIN_PATH"), str(package / "restride")])
    os.environ["RESTRIDE_PLUGIN_PATH"] = ":".join(plugins)
    for number in signal.SIGPIPE, signal.SIGXFSZ:  # which Python ignores, and would pass on so
        signal.signal(number, signal.SIG_DFL)
    os.execv(package / "command", ["restride", *sys.argv[1:]])


if __name__ == "__main__":
    main()
