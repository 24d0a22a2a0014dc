"""One observer: its definition, the C copy, and the three commands that rest on them."""

import ctypes
import json
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from isotrace.model.observers import OBSERVER_SHIFTS, OBSERVERS
from isotrace.tracefile import EVENT, Kind
from isotrace.tracefile.observer import observers_of_differences
from support import ROOT, check, isotrace, slow_but, write_target
from traces.building import digested, event, outcomes, write_trace

# Around the ends of a bank, a line and a page, and wherever else.
addresses = st.sampled_from([0, 1, 3, 4, 56, 60, 62, 64, 4032, 4092, 4095, 4096]).map(
    lambda offset: 2 << 48 | offset
) | st.integers(0, 2**63)
few = st.integers(0, 1)


@st.composite
def lane_pairs(draw, most=4):
    """The addresses of one access in two runs; None for an idle lane. Most lanes are alike."""
    first = draw(st.lists(addresses | st.none(), min_size=1, max_size=most))
    second = list(draw(st.just(first) | st.permutations(first)))
    for lane in draw(st.lists(st.integers(0, len(first) - 1), max_size=2)):
        nearby = st.integers(1, 64).map(lambda step, at=first[lane] or 0: at + step)
        second[lane] = draw(nearby | addresses | st.none())
    return first, second


@st.composite
def step_pairs(draw):
    """One instruction as two runs execute it: site, kind, size and a value for each lane."""
    kind = draw(st.sampled_from([Kind.READ] * 4 + [k for k in Kind if k != Kind.IDLE_LANE]))
    head = (draw(few), kind, draw(st.sampled_from([0, 1, 4, 8, 64])))
    a, b = draw(lane_pairs()) if kind <= Kind.PREFETCH else ([draw(few)], [draw(few)])
    site, _, size = head
    other_head = draw(st.sampled_from([head] * 14 + [(site + 1, kind, size), (site, kind, 2)]))
    return (*head, a), (*other_head, b if draw(few) else a)


def events_of(steps):
    return [
        event(site, Kind.IDLE_LANE if value is None else kind, value or 0, size, lane)
        for site, kind, size, values in steps
        for lane, value in enumerate(values)
    ]


def view(steps, shift):
    """The sentences of docs/checking.md."""
    return [
        (site, size, kind, lane)
        + (
            tuple(sorted({byte >> shift for byte in range(value, value + (size or 1))}))
            if kind <= Kind.PREFETCH
            else (value,)
        )
        for site, size, kind, lane, value in events_of(steps)
    ]


@settings(max_examples=300)
@given(st.lists(step_pairs(), min_size=1, max_size=3), st.sampled_from([2, 3, 1 << 16]))
def test_diff_and_compare_see_what_is_defined_wherever_chunks_end(folder, pairs, chunk_events):
    a, b = zip(*pairs, strict=True)
    expected = "".join("=x"[view(a, shift) != view(b, shift)] for shift in OBSERVER_SHIFTS.values())
    first, second = write_trace(folder / "a", events_of(a)), write_trace(folder / "b", events_of(b))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("isotrace.tracefile.reader.CHUNK_EVENTS", chunk_events)
        assert outcomes(first, second) == outcomes(second, first) == expected
        ones, others = digested(first).digests.whole, digested(second).digests.whole
    assert "".join("=x"[ones[name] != others[name]] for name in OBSERVERS) == expected


# A run's words are a base, a mask, and each lane's offset.
SHIM = """#include "ct_checks/common/observer.h"
#include "ct_checks/replay/bits.h"
unsigned observers(unsigned lanes, unsigned size, bool is_gather, bool is_masked,
                   const uint64_t *a, const uint64_t *b) {
    struct access access = {.lanes = lanes, .lane_size = size, .enable_word = 1, .offset_word = 2,
                            .offset = is_gather ? OFFSET_VECTOR64 : OFFSET_CONTIGUOUS,
                            .enable = is_masked ? ENABLE_BITS : ENABLE_ALWAYS};
    return observers_of_access(&access, a, b);
}
unsigned observers_by_taint(uint64_t address, uint64_t taint, unsigned size) {
    return observers_of_address_bits(secret_bits_of_access((struct bits){address, taint}, size));
}"""
sizes = st.sampled_from([1, 2, 4, 8, 32, 64, 512])


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    library = tmp_path_factory.mktemp("observer") / "shim.so"
    flags = ["-shared", "-fPIC", f"-I{ROOT}", f"-I{ROOT}/harness", "-o", library]
    sources = [ROOT / "traces" / "reader.c", "-xc", "-"]
    subprocess.run(["cc", *flags, *sources], input=SHIM, text=True, check=True)
    return ctypes.CDLL(str(library))


def defined(size, *runs):
    a, b = (np.array(events_of([(0, Kind.READ, size, lanes)]), EVENT) for lanes in runs)
    return observers_of_differences(a, b).max()


def words(base, lanes):
    """An idle lane keeps an offset, which must not count."""
    mask = sum(1 << n for n, at in enumerate(lanes) if at is not None)
    offsets = [hash(tuple(filter(None, lanes))) if at is None else at - base for at in lanes]
    return (ctypes.c_uint64 * (2 + len(lanes)))(base, mask, *offsets)


@settings(max_examples=500)
@given(sizes, lane_pairs(most=8), addresses, addresses)
def test_the_c_copy_agrees_on_gathers(native, size, lanes, base_a, base_b):
    a, b = lanes
    found = native.observers(len(a), size, True, True, words(base_a, a), words(base_b, b))
    assert found == defined(size, a, b)


@settings(max_examples=500)
@given(sizes, addresses, addresses, st.none() | st.tuples(*[st.integers(0, 7)] * 2))
def test_the_c_copy_agrees_on_plain_and_masked_accesses(native, size, base_a, base_b, masks):
    lanes, runs = 3 if masks else 1, list(zip((base_a, base_b), masks or (1, 1), strict=True))
    a, b = ([at + n * size if mask >> n & 1 else None for n in range(lanes)] for at, mask in runs)
    found = native.observers(lanes, size, False, bool(masks), words(base_a, a), words(base_b, b))
    assert found == defined(size, a, b)


@settings(max_examples=500)
@given(sizes, addresses, st.integers(0, 63) | addresses, st.integers(0, 2**63))
def test_taint_reaches_every_observer_who_tells_two_secrets_apart(native, size, at, taint, flips):
    found = native.observers_by_taint(ctypes.c_uint64(at), ctypes.c_uint64(taint), size)
    assert found >= max(defined(size, [at], [at ^ bits]) for bits in (taint, taint & flips))


GATHER = """#include <immintrin.h>
static _Alignas(4096) char table[8192];
__attribute__((target("avx2"))) void isotrace_run(const uint8_t *secret) {{
    int bit = *secret & 1;
    __m128i at = _mm_setr_epi32({offsets}), mask = _mm_setr_epi32({mask});
    __m128i got = _mm_mask_i32gather_epi32(_mm_set1_epi32(bit), (int *)table, at, mask, 1);
    isotrace_keep(&got, sizeof got);
}}"""
ALL = "-1, -1, -1, -1"
GATHERS = {
    "a lane reaches into the next lane's line": ("60 + 2 * bit, 64, 68, 72", ALL, "xxx="),
    "a lane stays in its line": ("56 + 2 * bit, 64, 68, 72", ALL, "xx=="),
    "two lines share the lanes differently": ("0, 64 * bit, 64, 64", ALL, "xxx="),
    "two lanes swap their lines": ("64 * bit, 64 * (bit ^ 1), 0, 64", ALL, "xxx="),
    "a lane is idle or not": ("0, 0, 0, 0", "-1, -bit, -1, -1", "xxxx"),
    "only an idle lane moves": ("62, 4096 * bit, 68, 72", "-1, 0, -1, -1", "===="),
}


def run(folder, *arguments):
    done = isotrace(*arguments, cwd=folder)
    assert done.returncode in (0, 1), done.stderr


def letters(by_observer, equal):
    return "".join("x="[by_observer[observer] == equal] for observer in OBSERVERS)


@pytest.fixture(scope="module")
def compared(folder):
    """For each gather: its file, and what one `isotrace compare` of them all says."""
    targets = [
        write_target(folder, GATHER.format(offsets=offsets, mask=mask), 1, f"gather{n}.c")
        for n, (offsets, mask, _) in enumerate(GATHERS.values())
    ]
    run(folder, "compare", *targets, "--seconds=0", "--secrets=4", "--json=compare.json")
    results = json.loads((folder / "compare.json").read_text())["results"]
    return dict(zip(GATHERS, zip(targets, results, strict=True), strict=True))


@pytest.mark.parametrize("name", slow_but(list(GATHERS)[:2], GATHERS))
def test_check_diff_and_compare_agree_on_a_gather(tmp_path, compared, name):
    (target, leakage), secrets = compared[name], ("--secret=00", "--secret=01")
    checked = check(tmp_path, target, "--secrets=2", *secrets)
    run(tmp_path, "trace", "record", target, *secrets, "-o", "traces")
    run(tmp_path, "trace", "diff", "traces/0.trace", "traces/1.trace", "--json=diff.json")
    found = {
        "check by traces": letters(checked["methods"]["trace"], "clean"),
        "check by taint": letters(checked["methods"]["replay"], "clean"),
        "diff": letters(json.loads((tmp_path / "diff.json").read_text())["outcomes"], "equal"),
        "compare": letters({o: seen["equal"] for o, seen in leakage["observers"].items()}, True),
    }
    assert found == dict.fromkeys(found, GATHERS[name][-1])
