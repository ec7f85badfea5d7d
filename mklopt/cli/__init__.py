"""The command line. Nothing heavy is imported until the arguments are parsed."""

import io
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from mklopt.cli.options import parser

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Return 0 if a run finished, 1 if none did, 2 for bad input and 130 after Ctrl-C."""
    options = parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: _say(f"warning: {message}")
            module, function = options.action.split(":")
            return getattr(import_module(f"mklopt.cli.{module}"), function)(options)
    except KeyboardInterrupt:
        _say("interrupted")
        return INTERRUPTED
    except OSError as error:
        _say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    except (ValueError, ImportError, MemoryError) as error:
        _say(f"error: {str(error) or type(error).__name__}")
    return 2


def _say(message: str) -> None:
    print("mklopt:", " ".join(message.splitlines()), file=sys.stderr)
