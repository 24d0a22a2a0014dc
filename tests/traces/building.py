"""Trace files and text traces made by hand."""

import hashlib
import struct
import subprocess
import tempfile
from contextlib import closing
from functools import cache

import numpy as np
import zstandard

from isotrace.build import toolchain
from isotrace.leakage.digests import Digests
from isotrace.model.observers import OBSERVERS
from isotrace.tracefile import EVENT, Header, Kind, Module, Site, TraceFile
from isotrace.tracefile.comparison import compare_traces
from isotrace.tracefile.importing import open_trace
from isotrace.tracefile.writer import TraceWriter

KINDS = [kind.name.lower() for kind in Kind]
MODULES = [Module("[stack]", 0x7F0000, 0, 0x1000), Module("target", 0x400000, 0, 0x10000)]
SITES = [Site(2 << 48 | 16 * n, "target", 16 * n, f"f{n}") for n in range(8)]


def event(site, kind, value, size=0, lane=0):
    return (site, size, kind, lane, value)


def write_trace(path, events, sites=SITES, **fields):
    defaults = {"architecture": "x86-64", "target": "t.c", "tracer": "valgrind", "kinds": KINDS}
    with closing(TraceWriter(path.parent)) as writer:
        writer.add(np.array(events, EVENT).tobytes())
        writer.save(path, Header(**{**defaults, "modules": MODULES, **fields}), sites)
    return TraceFile(path)


def all_events(trace):
    return np.concatenate(list(trace.chunks(idle_lanes=True))).tolist()


@cache
def _feeder(sink):
    sources = ["tests/traces/feed_events.c", f"traces/file/{sink}.c", "traces/reader.c"]
    return toolchain.helper_program("feed-events", sources)


def passed_to(sink, trace):
    """What that file of traces/file/ prints for these events."""
    with tempfile.TemporaryFile() as names, tempfile.NamedTemporaryFile() as events:
        np.array([site.address for site in trace.sites], "<u8").tofile(names)
        np.concatenate(list(trace.chunks(idle_lanes=True))).tofile(events.name)
        names.seek(0)
        return subprocess.check_output([_feeder(sink), events.name], stdin=names)


def digested(trace):
    """The file with the digests that a recording of the same events would have."""
    trace.digests = Digests(passed_to("digest", trace))
    return trace


def unpack(content):
    """The description and the events, by docs/trace-files.md alone."""
    magic, version, description_bytes, events_bytes = struct.unpack_from("<8sIIQ", content)
    assert (magic, version) == (b"\x89ISOTRC\n", 1)
    assert len(content) == 24 + description_bytes + events_bytes + 32
    assert hashlib.sha256(content[:-32]).digest() == content[-32:]
    frames = content[24 : 24 + description_bytes], content[24 + description_bytes : -32]
    return [zstandard.ZstdDecompressor().decompressobj().decompress(frame) for frame in frames]


def seal(description_frame, events_frame, version=1):
    sizes = struct.pack("<IIQ", version, len(description_frame), len(events_frame))
    content = b"\x89ISOTRC\n" + sizes + description_frame + events_frame
    return content + hashlib.sha256(content).digest()


def pinatrace(accesses, ending="#eof\n"):
    return "".join(f"{ip:#x}: {use} {address:#x}\n" for ip, use, address in accesses) + ending


def imported(folder, content, name="text"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return open_trace(path, folder / f"{name}.trace")


def outcomes(first, second, rebase=None):
    """A letter for each of byte, bank, line and page: '=' equal, 'x' different, '?' neither."""
    found = compare_traces(first, second, rebase).outcomes
    return "".join(
        {"equal": "=", "different": "x", "inconclusive": "?"}[found[o]] for o in OBSERVERS
    )
