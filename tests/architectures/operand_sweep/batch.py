"""Lifts encodings with the product's code, and hands them to the C program of this folder."""

import importlib.metadata
import re
import subprocess
import sys
from ctypes import Structure, c_uint8, c_uint32, c_uint64
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

from isotrace.arch.lifted.accesses import regions_of
from isotrace.arch.lifted.layout import REGISTER_SLOTS, ShownCpu
from isotrace.arch.lifted.plan import planned
from isotrace.arch.lifted.shown_cpu import ShownFeatures
from isotrace.arch.lifted.words import Leaf, mask, reachable
from isotrace.build.toolchain import helper_program
from isotrace.engines.unicorn import package_folder
from isotrace.sites.instruction_set import Unsupported
from isotrace.sites.layout import Site, half_fields

from .encodings import Encoding
from .subjects import lifter_of

_FOLDER = Path(__file__).parent
_ROOT = _FOLDER.parents[2]
_VALUED, _STACK_POINTER, _TAINT_ONLY, _CONTROL = range(4)
_MOST_SITES, _CODE_BYTES = 3, 32
_CONDITIONAL_STORE = re.compile(r"st[lr]?e?x|sc\.")
_ANSWERED_BY_RECORDER = ("cpuid", "rdtsc")
_ADDRESSES = count(0x10400000, 64)  # a new one for each, since Sleigh remembers


class _Home(Structure):
    _fields_ = (("mask", c_uint64), *half_fields("source word shift role"))


class _Batch(Structure):
    _fields_ = (
        ("shown", ShownCpu),
        ("homes", _Home * REGISTER_SLOTS),
        ("seed", c_uint64),
        ("home_count", c_uint32),
        ("states", c_uint32),
    )


class _Sample(Structure):
    _fields_ = (
        ("sites", Site * _MOST_SITES),
        ("known_stores", c_uint64),
        ("site_count", c_uint32),
        ("rule_bytes", c_uint32),
        ("may_be_idle", c_uint64),
        ("code", c_uint8 * _CODE_BYTES),
        ("uses", c_uint8 * REGISTER_SLOTS),
    )


class Result(NamedTuple):
    encoding: Encoding
    is_lifted: bool = False
    states: int = 0  # none if Unicorn rejects it
    cases: int = 0
    excess: int = 0  # the most bits that one secret bit has tainted without changing them
    fault: str = ""
    details: str = ""

    def __str__(self):
        return f"{self.encoding.code.hex()} {self.encoding.text}: {self.fault} {self.details}"


@cache
def _program():
    replay = _ROOT / "ct_checks/replay"
    names = "comparisons declassified json kernel machine memory shadow unread"
    sources = [
        *sorted(_FOLDER.glob("*.c")),
        *(replay / f"{name}.c" for name in names.split()),
        *(
            replay / f"{name}.c"
            for name in ("micro/arithmetic", "lifted/step", "lifted/labelled_step")
        ),
        *(
            replay / f"origins/{name}.c"
            for name in ("calls", "graph", "input_sets", "inputs", "labels", "origins")
        ),
        _ROOT / "traces/reader.c",
        _ROOT / "ct_checks/common/contexts.c",
    ]
    folder = package_folder()
    flags = [
        "-Og",
        "-g0",
        "-ffunction-sections",
        "-fdata-sections",
        f"-isystem{folder / 'include'}",
    ]
    link = ["-Wl,--gc-sections,--strip-debug", str(folder / "lib/libunicorn.a"), "-lm", "-lpthread"]
    included = (_FOLDER / "sweep.h", _ROOT / "traces/unicorn/probes.c")
    key = importlib.metadata.version("unicorn") + "".join(path.read_text() for path in included)
    return helper_program("operand-sweep", [*map(str, sources)], flags, link, key=key)


def _batch(subject, seed, states):
    """With a name for each slot."""
    lifter = lifter_of(subject.architecture)
    file, description, homes, names = lifter.file, lifter.description, [], []
    for name, source, bit in description.registers:
        for word, at in enumerate(range(0, size := file.places[name][1], 8)):
            bits = mask(min(size - at, 8)) if bit is None else 1
            role = _STACK_POINTER if name == description.stack_pointer else _VALUED
            own, allowed, shift = subject.homes.get(name, (source, bits * bool(source), bit or 0))
            homes.append(_Home(bits & allowed, own, word, shift, role if source else _TAINT_ONLY))
            names.append(f"{name}[{word}]" if size > 8 else name)
    homes += (_Home(bits, source, 0, shift, _CONTROL) for source, bits, shift in subject.controls)
    shown = bytes(ShownFeatures(description, file, Path(sys.executable), None, "host"))
    batch = _Batch(ShownCpu.from_buffer_copy(shown), (*homes,), seed, len(homes), states)
    return bytes(batch), names + ["control"] * (REGISTER_SLOTS - len(names))


def _sample(subject, code, tamper):
    """None for what the recorder carries out itself. Raises Unsupported."""
    address, rules = next(_ADDRESSES) | subject.mode, b""
    padded = (code + bytes.fromhex(subject.stop) * _CODE_BYTES)[:_CODE_BYTES]
    group = lifter_of(subject.architecture).lift(padded, address)
    if len(group) > _MOST_SITES:
        raise Unsupported
    sample, effects = _Sample(site_count=len(group), code=(*padded,)), group[-1]
    sample.may_be_idle = bool(_CONDITIONAL_STORE.match(effects.text.mnemonic))
    tamper(effects)
    for number, one in enumerate(group):
        site, rule, _ = planned(one)
        site.address, site.rule_at, site.ends_run = address, len(rules), bool(one.jumps)
        sample.sites[number], address, rules = site, address + site.length, rules + rule
    stored = [t.stored for region in regions_of(effects) for _, t in region.touches if t.stored]
    sample.known_stores = sum(word.is_known << n for n, word in enumerate(stored))
    sample.rule_bytes, written = len(rules), effects.written_words()
    roots = [*written.values(), *stored, *effects.timed, *(t.address for t in effects.touches)]
    roots += filter(None, [effects.guard, *(word for jump in effects.jumps for word in jump[1:])])
    for slot in (*written, *(w.number for w in reachable(roots) if w.kind is Leaf.REGISTER)):
        sample.uses[slot] = 1
    is_answered = effects.ends_run or effects.text.mnemonic in _ANSWERED_BY_RECORDER
    return None if is_answered else bytes(sample) + rules


def _answers(batch, samples):
    """A sample that makes Unicorn abort has None."""
    answers = []
    while len(answers) < len(samples):
        stream = b"".join([batch, *samples[len(answers) :]])
        run = subprocess.run([_program()], input=stream, capture_output=True, check=False)
        answers += run.stdout.decode().splitlines() + [None] * bool(run.returncode)
    return answers


def swept(subject, encodings, seed=0, states=8, tamper=lambda effects: None):
    """A result for each. `tamper` may plant a fault in an instruction's effects."""
    batch, names = _batch(subject, seed, states)
    results, samples = [], {}
    for one in encodings:
        try:
            if sample := _sample(subject, one.code, tamper):
                samples[len(results)] = sample
            results.append(Result(one, True))
        except Unsupported:
            results.append(Result(one))
        except Exception as error:
            results.append(Result(one, fault="exception", details=repr(error)))
    for at, answer in zip(samples, _answers(batch, [*samples.values()]), strict=True):
        words = (answer or "0 0 0 crash 0 0 0").split()
        result = Result(results[at].encoding, True, *map(int, words[:3]))
        if words[3:]:
            fault, word, expected, found = words[3:]
            place = names[int(word)] if int(word) < REGISTER_SLOTS else "memory"
            result = result._replace(fault=fault, details=f"{place}: {expected}, not {found}")
        results[at] = result
    return results
