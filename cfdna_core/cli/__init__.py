"""The `cfdna-bridge` command."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Sequence

from ..errors import InputError
from .arguments import parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 for success, 2 for a refusal and 130 for an interruption."""
    options = parser().parse_args(arguments)
    from . import commands  # after parsing, so that --help waits for no library

    # Ending like Ctrl-C lets a command remove its unfinished files.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        getattr(commands, options.command)(options)
    except InputError as refusal:
        print(f"Error: {refusal}", file=sys.stderr)
        return 2
    except MemoryError:
        print("Error: Out of memory. Use fewer samples or wider bins.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted. No output was left half written.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # a reader such as `head` has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0
