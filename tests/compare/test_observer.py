"""Observers' views and the read-back, on traces that are written here event by event."""

from contextlib import closing
from itertools import count

import numpy as np
import pytest

from isotrace.leakage.metadata import Exponent
from isotrace.leakage.parting import first_difference
from isotrace.leakage.profile import learn_profile, profiling_exponents
from isotrace.leakage.read_back import Guess, read_exponent, score
from isotrace.model.compare import ReadBack
from isotrace.model.observers import OBSERVERS
from isotrace.tracefile import EVENT, Header, Kind, Site, TraceFile
from isotrace.tracefile.events import CHUNK_EVENTS
from isotrace.tracefile.writer import TraceWriter
from traces.building import digested, passed_to

SITES = [
    Site(0x100, function="run", instruction="call 0x200"),
    Site(0x200, function="step", is_entry=True, instruction="mov (%rdi),%eax"),
]


@pytest.fixture
def trace(tmp_path):
    paths = (tmp_path / f"{number}.trace" for number in count())

    def write(events):
        path = next(paths)
        with closing(TraceWriter(tmp_path)) as writer:
            writer.add(np.array(events, EVENT).tobytes())
            writer.save(
                path, Header("x86-64", "t", "test", [], metadata={"count.s": "step"}), SITES
            )
        return digested(TraceFile(path))

    return write


def read(address, size=1, lane=0):
    return (1, size, Kind.READ, lane, address)


def tell_apart(first, second):
    by_digest = [o for o in OBSERVERS if first.digests.whole[o] != second.digests.whole[o]]
    assert by_digest == [o for o in OBSERVERS if first_difference(first, second, o)]
    return len(by_digest)


@pytest.mark.parametrize(
    ("first", "second", "observers"),
    [
        ([read(0)], [read(0)], 0),
        ([read(0)], [read(3)], 1),
        ([read(0)], [read(60)], 2),
        ([read(0)], [read(64)], 3),
        ([read(0)], [read(4096)], 4),
        ([read(56, 8)], [read(57, 8)], 3),  # the second spills into the next line
        ([read(0), read(64)], [read(64), read(0)], 3),
        ([read(0)], [read(0), read(0)], 4),
        ([read(0)], [(1, 1, Kind.WRITE, 0, 0)], 4),
        ([(0, 0, Kind.BRANCH, 0, 0x200)], [(0, 0, Kind.BRANCH, 0, 0x201)], 4),
        ([(1, 8, Kind.OPERAND, 0, 0)], [(1, 8, Kind.OPERAND, 0, 1 << 63)], 4),
        ([read(0, 4), read(4, 4, lane=1)], [read(0, 4), (1, 4, Kind.IDLE_LANE, 1, 0)], 4),
        ([read(0, 0)], [read(3, 0)], 1),  # of unknown size
        ([read(0, 8), read(64, 8, lane=1)], [read(60, 8), read(64, 8, lane=1)], 3),
    ],
)
def test_observers_see_down_to_their_grain(trace, first, second, observers):
    assert tell_apart(trace(first), trace(second)) == observers


def test_a_difference_after_many_chunks_is_placed_exactly(trace):
    common = [read(8)] * (CHUNK_EVENTS - 1) + [(1, 4, Kind.IDLE_LANE, 0, 0)]
    first = trace([*common, read(4, 4, lane=1), read(64)])
    second = trace([*common, read(8, 4, lane=1), read(128)])
    assert first_difference(first, second, "bank").event == CHUNK_EVENTS
    assert first_difference(first, second, "line").seen == ["read at 0x40", "read at 0x80"]
    assert first_difference(first, second, "page") is None
    assert first_difference(trace(common), second, "page").seen[0] == "the end of the trace"
    busy = trace([*common[:-1], read(0, 4)])
    assert first_difference(first, busy, "page").seen == ["an idle lane", "read at 0x0"]


def test_lines_under_a_long_access_are_all_counted(trace):
    events = [read(32, 128), read(64), (0, 0, Kind.CALL, 0, 0x2000), read(64 << 16, 0)]
    assert np.frombuffer(passed_to("lines", trace(events)), "<u8").tolist() == [0, 1, 2, 1 << 16]


def test_the_read_back_follows_the_trace_and_only_the_score_knows_the_truth(trace):
    exponent = Exponent(30, 4)

    def run(number):
        steps = [[(0, 0, Kind.CALL, 0, 0x200), read(16 * v)] for v in exponent.split(number)[::-1]]
        return trace([event for step in steps for event in step])

    numbers = profiling_exponents(exponent, seed=0)
    profile = learn_profile(exponent, numbers, [run(number) for number in numbers])
    truth = 0x2BAD_F00D

    def guess(observer, victim):
        return read_exponent(profile, observer, profile.looks_in(victim)[observer])

    assert guess("byte", run(truth)) == Guess(2**30 - 1, truth)
    assert guess("line", run(truth)) == Guess(0x0CCC_CCCC, truth & 0x0CCC_CCCC)
    assert guess("page", run(truth)) == Guess(0, 0)
    assert guess("byte", trace([read(0)])) == Guess(0, 0)
    assert score(guess("byte", run(truth ^ 0b111)), truth) == ReadBack(claimed=30, correct=27)
