"""The ``echosift`` command."""

import signal
import sys

from ._native import command


def main() -> int:
    """Run the command line, and return its exit status."""
    # Python would hold Ctrl-C back until the command had ended. A saved survey resumes.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return command(["echosift", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
