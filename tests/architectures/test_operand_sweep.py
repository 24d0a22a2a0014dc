"""The rules of lifted instructions against Unicorn. docs/contributing/lifting.md has the method."""

import os
import shutil
from random import Random

import pytest

from architectures.operand_sweep import encodings
from architectures.operand_sweep.batch import swept
from architectures.operand_sweep.subjects import SUBJECTS
from isotrace.arch.lifted.layout import Micro
from isotrace.arch.lifted.values import value_of

DEEP_SEED = os.environ.get("ISOTRACE_SWEEP_SEED")
SEED = int(DEEP_SEED or 0)

# The fewest shapes that must run: of the installed libraries, of a sample, and of all discoverable.
FEWEST = {
    "aarch64": (700, 120, 4500),
    "thumb": (900, 120, 2400),
    "a32": (0, 120, 6000),
    "riscv32": (0, 80, 380),
    "riscv64": (220, 80, 480),
    "i686": (420, 120, 1700),
}


def subject_named(name):
    if not shutil.which(f"{SUBJECTS[name].triple}-objdump"):
        pytest.skip(f"needs the binutils of {SUBJECTS[name].triple}")
    return SUBJECTS[name]


@pytest.fixture(params=SUBJECTS)
def subject(request):
    return subject_named(request.param)


def faultless(subject, sample, states):
    results = swept(subject, sample, SEED, states)
    assert [str(one) for one in results if one.fault] == []
    return results


def shapes_run(results):
    return len({one.encoding.shape for one in results if one.states and one.cases})


def twins(subject, sample, random):
    return [twin for one in sample for twin in encodings.conditional(subject, one, random)]


def test_all_that_compilers_and_crypto_libraries_use_lifts_and_is_right(subject):
    sample = encodings.repertoire(subject)
    results = faultless(subject, sample, 64 if DEEP_SEED else 6)
    assert len(results) > 100
    assert [one.encoding.text for one in results if not one.cases] == []


@pytest.mark.parametrize("name", ["thumb", "a32"])
def test_conditional_twins(name):
    subject, random = subject_named(name), Random(SEED)
    sample = twins(subject, encodings.repertoire(subject), random)
    results = faultless(subject, sample if DEEP_SEED else random.sample(sample, 200), 8)
    assert sum(bool(one.cases) for one in results) > 0.9 * len(results)


@pytest.mark.parametrize("name", [name for name, counts in FEWEST.items() if counts[0]])
@pytest.mark.slow
def test_each_shape_of_the_installed_libraries(name):
    subject, random, count = subject_named(name), Random(SEED), 4 if DEEP_SEED else 1
    sample = encodings.some_of_each(encodings.installed(subject, random, count), random, count)
    assert shapes_run(faultless(subject, sample, 8 if DEEP_SEED else 2)) >= FEWEST[name][0]


def test_some_discovered_shapes(subject):
    random = Random(SEED)
    sample = encodings.some_of_each(encodings.discovered(subject, random, 2000, 0), random, 1)
    results = faultless(subject, random.sample(sample, min(len(sample), 220)), 3)
    assert shapes_run(results) >= FEWEST[subject.name][1]


def test_every_discoverable_shape(subject):
    random = Random(SEED)
    found = encodings.discovered(subject, random, 20_000, 3) + encodings.repertoire(subject)
    sample = encodings.some_of_each(found, random, 1 if subject.name == "a32" else 2)
    variants = twins(subject, sample[::4], random)
    variants += encodings.aliased(subject, sample[::2] + 8 * encodings.repertoire(subject), random)
    results = faultless(subject, sample + variants, 8)
    plain = results[: len(sample)]
    shapes = {one.shape for one in sample}
    lifted = {one.encoding.shape for one in plain if one.is_lifted}
    print(f"\n{subject.name}: {len(shapes)} shapes, {len(lifted)} lifted, {shapes_run(plain)} run")
    assert shapes_run(plain) >= FEWEST[subject.name][2]


test_every_discoverable_shape.__test__ = bool(DEEP_SEED)  # only for `make sweep`


def drop_an_operand(effects):
    for number, word in effects.written_words().items():
        slot = effects.file.slots[number]
        if slot.bit is None and word.kind is Micro.XOR:
            effects.write_at(slot.offset, value_of(effects.opaque(word.operands[:1]), slot.size))


def change_a_value(effects):
    for number, word in effects.written_words().items():
        slot = effects.file.slots[number]
        effects.write_at(slot.offset, value_of(effects.apply(Micro.XOR, word, 1, 8), slot.size))


def drop_an_access(effects):
    effects.touches.clear()


# An exclusive or, and a store.
VICTIMS = {
    "aarch64": ("eor x0, x1, x2", "str x0, [x1]"),
    "arm": ("eor r0, r0, r1", "str r0, [r1]"),
    "riscv": ("xor a0, a1, a2", "sw a0, 0(a1)"),
    "i686": ("xor %ebx, %eax", "mov %eax, (%esi)"),
}


@pytest.mark.parametrize(
    ("tamper", "victim", "fault"),
    [
        (drop_an_operand, 0, "taint"),
        (change_a_value, 0, "value"),
        (drop_an_access, 1, "stray-access"),
    ],
)
def test_a_planted_fault_is_caught(subject, tamper, victim, fault):
    sample = encodings.assembled(subject, [VICTIMS[subject.repertoire][victim]])
    assert [one.fault for one in swept(subject, sample, SEED, tamper=tamper)] == [fault]


def test_aarch64_vectors_move_taint_bit_by_bit():
    subject = subject_named("aarch64")
    results = faultless(subject, encodings.repertoire(subject, "aarch64_exact"), 8)
    assert [one.encoding.text for one in results if one.excess or not one.cases] == []


def test_a_secret_bit_in_a_table_lookup_taints_only_the_bytes_that_it_can_change():
    subject = subject_named("aarch64")
    lines = ["<tbl|tbx> v0.16b, <{v1.16b}|{v1.16b-v4.16b}>, v5.16b"]
    results = faultless(subject, encodings.assembled(subject, lines), 16)
    assert [one.cases > 0 and one.excess <= 8 for one in results] == [True] * 4
