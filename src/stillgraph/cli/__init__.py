"""The `stillgraph` command. A subcommand has a parser in `parsers/`, and a module with a `main`."""

import argparse
import errno
import gc
import io
import logging
import math
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module, metadata
from typing import TYPE_CHECKING, TextIO

from stillgraph.addresses import without_passwords
from stillgraph.cli.parsers import PARSED_BY_HYDRA, find_command, parse, parser_of
from stillgraph.errors import StillgraphError, UsageError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_SECONDS_TO_STOP = 10
# With Python's 700, collecting garbage during the imports takes a quarter of a short command.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


class _Terminated(KeyboardInterrupt):
    """SIGTERM. Whatever cleans up after Ctrl+C does so after this too."""


def main(argv: list[str] | None = None) -> None:
    """Without `argv`, this is the program, and the process is its own."""
    is_program = argv is None
    if argv is None:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        argv = sys.argv[1:]
        sys.stdout, sys.stderr = (
            _outliving_its_reader(sys.stdout),
            _outliving_its_reader(sys.stderr),
        )
    if isinstance(sys.stdout, io.TextIOWrapper):  # an ASCII terminal cannot show ±
        sys.stdout.reconfigure(errors="replace")
    logging.raiseExceptions = False  # a log on a full disk would bury the message in tracebacks
    try:
        with _interrupted_by_sigterm():
            command, arguments = find_command(argv, metadata.version("stillgraph"))
            _dispatch(command, arguments, is_program)
    except (StillgraphError, OSError) as error:
        print(f"stillgraph: error: {_explain(error)}", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt as interrupt:
        print("stillgraph: interrupted", file=sys.stderr)
        sys.exit(143 if isinstance(interrupt, _Terminated) else 130)


def _dispatch(command: str, arguments: list[str], is_program: bool) -> None:
    """The command's module takes seconds to import, so the arguments are parsed first."""
    given: argparse.Namespace | list[str] = arguments
    if command not in PARSED_BY_HYDRA:  # Hydra also sets up its own logging
        given = parse(command, arguments)
        notes = sys.stderr if command == "inspect" else sys.stdout  # its output is a file
        logging.basicConfig(format="%(message)s", stream=notes)
        logging.getLogger("stillgraph").setLevel(logging.INFO)
    elif "--help" in arguments or "-h" in arguments:
        parser_of(command).print_help()
        sys.exit(0)
    module = import_module(f"stillgraph.cli.{command.replace(' ', '_')}")
    if is_program:
        gc.freeze()  # or each collection, and the exit, would walk the libraries again
    try:
        module.main(given)
    except UsageError as error:
        parser_of(command).error(str(error))


@contextmanager
def _interrupted_by_sigterm() -> Iterator[None]:
    """Kubernetes, Docker and Slurm stop a job with SIGTERM. A caller's own handler stays."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    last = -math.inf

    def interrupt(*_: object) -> None:
        nonlocal last
        # A scheduler and a wrapper may both send it, and the second must not end the clean-up.
        if time.monotonic() - last > _SECONDS_TO_STOP:
            last = time.monotonic()
            raise _Terminated

    signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


class _Pipe(io.FileIO):
    def write(self, content: "ReadableBuffer", /) -> int:
        try:
            return super().write(content)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives the second
                raise
            return memoryview(content).nbytes


def _outliving_its_reader(stream: TextIO) -> TextIO:
    """A stream that drops its text once nobody reads it, so that `fit | head -1` still saves."""
    if stream not in (sys.__stdout__, sys.__stderr__) or stream is None or stream.isatty():
        return stream
    pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(pipe, stream.encoding, stream.errors, line_buffering=True)


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"the disk is full ({error}); finished work is kept, so make room and run this again"
    return without_passwords(str(error))
