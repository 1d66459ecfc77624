"""The `cfdna-bridge` command."""

from __future__ import annotations

from collections.abc import Sequence

from ..errors import InputError
from . import console
from .arguments import parser
from .signals import interrupt, on_stop


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 for success, 1 where a criterion or QC fails and that was
    asked about or a file of reads is left out, 2 for a refusal and 130 for an interruption."""
    console.prepare()
    options = parser().parse_args(arguments)
    try:
        with on_stop(interrupt):
            # After parsing, so that --help waits for no library.
            from ..plugins import load_plugins
            from . import commands

            load_plugins()
            return int(bool(getattr(commands, options.command)(options) or options.left_out))
    except InputError as refusal:
        console.tell([f"Error: {refusal}"])
        return 2
    except MemoryError:
        console.tell(["Error: Out of memory. Use fewer samples or wider bins."])
        return 2
    except KeyboardInterrupt:
        console.tell(["Interrupted. No output was left half written."])
        return 130
