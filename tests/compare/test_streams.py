"""The streams that a comparison keeps, against trace files of the same runs."""

import numpy as np
import pytest

from isotrace.build.target import BuildOptions
from isotrace.kernels import resolve_target
from isotrace.leakage.recording import Wanted, recorder_of
from isotrace.model.options import CheckOptions
from isotrace.tracefile import TraceFile, record_traces
from traces.building import all_events, digested

# The longest run comes first, so the others overwrite only a part of its file.
SECRETS = [b"\xff\xff", b"\x01\x00", b"\x35\x02", b"\xff\xff"]


def record(folder, wanted):
    return recorder_of(target(), CheckOptions(), folder)(lambda *_: wanted)


def target():
    return resolve_target("naive:bits=16", BuildOptions())


@pytest.mark.parametrize("most_plain_bytes", [0, 1 << 30])
def test_a_stream_has_the_events_of_a_file(tmp_path, monkeypatch, most_plain_bytes):
    monkeypatch.setattr("isotrace.tracefile.stream._MOST_PLAIN_BYTES", most_plain_bytes)
    paths = record_traces(target(), CheckOptions(), lambda _: SECRETS, tmp_path)
    traces = record(tmp_path / "streams", Wanted(digested=SECRETS[:1], read=SECRETS))
    for trace, file in zip(traces, map(TraceFile, [*paths, paths[0]]), strict=True):
        assert trace.digests.whole == digested(file).digests.whole
    for trace, file in zip(traces, map(TraceFile, paths), strict=False):
        assert all_events(trace) == all_events(file)
        assert trace.calls() == file.calls()
        some = range(0, len(file.sites), 3)
        chosen = np.concatenate(list(trace.chunks_with(some, ()))).tolist()
        assert chosen == [event for event in all_events(file) if event[0] in some]


def test_only_streams_that_tell_something_new_are_kept(tmp_path):
    traces = record(tmp_path, Wanted(compared=SECRETS))
    assert [trace.stream.path.exists() for trace in traces] == [True, True, False, False]
