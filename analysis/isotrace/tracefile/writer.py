"""Writing a trace file, from the events that the C programs of traces/file/ print."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import zstandard

from isotrace.build import toolchain
from isotrace.host import process
from isotrace.host.errors import Inconclusive
from isotrace.host.files import atomic_output
from isotrace.tracefile.container import WINDOW_LOG, write_container
from isotrace.tracefile.description import Header, Site, encode_description
from isotrace.tracefile.events import EVENT

_LEVEL = 3
_REFUSED = 2
_BLOCK_BYTES = 1 << 20


class TraceWriter:
    """Takes the events first, since the sites are known only after them."""

    def __init__(self, scratch: Path) -> None:
        self._spool = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115 (close() closes it)
        # Constant-time code repeats long stretches exactly, which long-distance matching finds.
        parameters = zstandard.ZstdCompressionParameters.from_level(
            _LEVEL, window_log=WINDOW_LOG, enable_ldm=True
        )
        self._compressor = zstandard.ZstdCompressor(compression_params=parameters).compressobj()
        self._event_bytes = 0

    def add(self, events: bytes) -> None:
        self._event_bytes += len(events)
        self._spool.write(self._compressor.compress(events))

    def add_output(self, child: process.Child) -> None:
        assert child.stdout
        while block := child.stdout.read(_BLOCK_BYTES):
            self.add(block)

    def save(self, path: Path, header: Header, sites: Sequence[Site]) -> None:
        """`path` gets the whole file or stays as it was."""
        self._spool.write(self._compressor.flush())
        header = replace(header, events=self._event_bytes // EVENT.itemsize)
        description = zstandard.compress(encode_description(header, sites))
        with atomic_output(path) as output:
            write_container(output, description, self._spool)

    def close(self) -> None:
        self._spool.close()


class Refused(Inconclusive):
    """The converter found fault with its input."""


@cache
def converter(name: str, sink: str = "event") -> Path:
    sources = [f"traces/file/{name}.c", f"traces/file/{sink}.c", "traces/reader.c"]
    return toolchain.helper_program(name, sources, whole_program=True)


def take_events(child: process.Child, writer: TraceWriter, summary: Path) -> dict[str, Any]:
    """Passes all that a running converter prints to `writer`, and returns its summary."""
    writer.add_output(child)
    await_converter(child)
    members: dict[str, Any] = json.loads(summary.read_bytes())
    return members


def await_converter(child: process.Child) -> None:
    """Once its output has been read. Raises Inconclusive unless it succeeded."""
    assert child.stderr
    message = child.stderr.read().decode(errors="replace").strip()
    if (status := child.wait()) == _REFUSED:
        raise Refused(message)
    if status != 0:
        raise Inconclusive(f"the converter {child.name} {process.describe_status(status)}")
