"""CPU feature sets: what the host has, and what CPUID answers for each."""

import os
import struct
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from isotrace.arch.protocol import Features
from isotrace.build import toolchain
from isotrace.host import process
from isotrace.host.errors import Inconclusive
from isotrace.model.options import HOST_CPU

Leaves = dict[tuple[int, int], list[int]]  # (leaf, subleaf): eax, ebx, ecx, edx

_EAX, _EBX, _ECX, _EDX = range(4)
_EXTENDED = 0x80000000
LEAVES_WITH_SUBLEAVES = frozenset({4, 7, 0xB, 0xD, 0x1F, _EXTENDED + 0x1D})


class _Word(NamedTuple):
    leaf: int
    subleaf: int
    register: int


# fmt: off
# Feature bits by CPUID word. Bits of these words that have no name here are shown as 0.
_FEATURE_BITS = {
    _Word(1, 0, _ECX): {
        "sse3": 0, "pclmulqdq": 1, "ssse3": 9, "fma": 12, "cx16": 13, "sse4_1": 19, "sse4_2": 20,
        "movbe": 22, "popcnt": 23, "aes": 25, "xsave": 26, "osxsave": 27, "avx": 28, "f16c": 29,
        "rdrand": 30,
    },
    _Word(7, 0, _EBX): {
        "bmi1": 3, "avx2": 5, "bmi2": 8, "erms": 9, "rtm": 11, "avx512f": 16, "avx512dq": 17,
        "rdseed": 18, "adx": 19, "avx512_ifma": 21, "avx512cd": 28, "sha": 29, "avx512bw": 30,
        "avx512vl": 31,
    },
    _Word(7, 0, _ECX): {
        "avx512_vbmi": 1, "avx512_vbmi2": 6, "gfni": 8, "vaes": 9, "vpclmulqdq": 10,
        "avx512_vnni": 11, "avx512_bitalg": 12, "avx512_vpopcntdq": 14,
    },
    _Word(7, 0, _EDX): {"fsrm": 4, "avx512_fp16": 23, "amx_tile": 24},
    _Word(7, 1, _EAX): {
        "sha512": 0, "sm3": 1, "sm4": 2, "avx_vnni": 4, "avx512_bf16": 5, "avx_ifma": 23,
    },
    _Word(7, 1, _EDX): {"avx10": 19, "apx_f": 21},
    _Word(_EXTENDED + 1, 0, _ECX): {
        "lahf": 0, "lzcnt": 5, "sse4a": 6, "prefetchw": 8, "xop": 11, "fma4": 16, "tbm": 21,
    },
}

_HASWELL = frozenset({
    "sse3", "pclmulqdq", "ssse3", "fma", "cx16", "sse4_1", "sse4_2", "movbe", "popcnt", "aes",
    "xsave", "osxsave", "avx", "f16c", "rdrand", "bmi1", "avx2", "bmi2", "erms", "lahf", "lzcnt",
})
_BROADWELL = _HASWELL | {"adx", "rdseed", "prefetchw"}
_ICE_LAKE = _BROADWELL | {
    "avx512f", "avx512dq", "avx512_ifma", "avx512cd", "avx512bw", "avx512vl", "avx512_vbmi",
    "avx512_vbmi2", "avx512_vnni", "avx512_bitalg", "avx512_vpopcntdq", "sha", "gfni", "vaes",
    "vpclmulqdq", "fsrm",
}
# What each x86-64-vN adds to the level below it.
_LEVELS = {
    2: {"cx16", "lahf", "popcnt", "sse3", "sse4_1", "sse4_2", "ssse3"},
    3: {"avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "lzcnt", "movbe", "osxsave", "xsave"},
    4: {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
}
# fmt: on

# They tell libraries how to behave but are no instructions of a target's.
HINTS = frozenset({"erms", "fsrm", "osxsave", "xsave", "lahf", "cx16"})


class FeatureSet(NamedTuple):
    features: Features
    hallmark: str | None  # prefix of the features that this set is chosen for
    signature: int  # family and model, by which some libraries dispatch


FEATURE_SETS = {
    "baseline": FeatureSet(frozenset(), None, 0x00F41),
    "avx2": FeatureSet(_HASWELL, "avx2", 0x306C3),
    "adx": FeatureSet(_BROADWELL, "adx", 0x306D4),
    "avx512": FeatureSet(_ICE_LAKE, "avx512", 0x706E5),
}
_HALLMARK_FEATURE = {"avx2": "avx2", "adx": "adx", "avx512": "avx512f", "ifma": "avx512_ifma"}


def host_features() -> Features:
    """Less those that begin with a name in ISOTRACE_HIDE_CPU, to act as an older host."""
    hidden = tuple(name for name in os.environ.get("ISOTRACE_HIDE_CPU", "").split(",") if name)
    leaves = _host_leaves()
    return frozenset(
        name
        for word, bits in _FEATURE_BITS.items()
        for name, bit in bits.items()
        if leaves.get((word.leaf, word.subleaf), [0] * 4)[word.register] >> bit & 1
        and not name.startswith(hidden)
    )


def host_supports(cpu: str) -> bool:
    """Whether the host has the instructions that this feature set, or "ifma", is named after."""
    return cpu not in _HALLMARK_FEATURE or _HALLMARK_FEATURE[cpu] in host_features()


def wanted_features(cpu: str) -> Features:
    return host_features() if cpu == HOST_CPU else FEATURE_SETS[cpu].features


def level_features(level: int) -> Features:
    return frozenset(name for n, added in _LEVELS.items() if n <= level for name in added)


def known_features(names: Iterable[str]) -> Features:
    return frozenset(names).intersection(n for bits in _FEATURE_BITS.values() for n in bits)


def cpuid_leaves(cpu: str, shown: Features) -> Leaves:
    """The answers that a target gets: the host's or a named model's, with only these features."""
    source = _host_leaves() if cpu == HOST_CPU else _model_leaves(FEATURE_SETS[cpu].signature)
    leaves = {key: list(answer) for key, answer in source.items() if key[0] != 0xD}
    for word, bits in _FEATURE_BITS.items():
        answer = leaves.setdefault((word.leaf, word.subleaf), [0] * 4)
        answer[word.register] = sum(1 << bit for name, bit in bits.items() if name in shown)
    leaves[1, 0][_EBX] &= 0x00FFFFFF  # which core we happened to run on
    for (leaf, _), answer in leaves.items():
        if leaf in (0xB, 0x1F):
            answer[_EDX] = 0
    return leaves | _state_leaves("avx512f" in shown)


@cache
def _host_leaves() -> Leaves:
    done = process.run([toolchain.helper_program("host-cpuid", ["harness/host_cpuid.c"])])
    if done.status != 0:
        raise Inconclusive("cannot read this CPU's features: isotrace needs an x86-64 host")
    rows = ([int(word, 16) for word in line.split()] for line in done.stdout.splitlines())
    return {
        (leaf, subleaf): answer
        for leaf, subleaf, *answer in rows
        if subleaf == 0 or leaf in LEAVES_WITH_SUBLEAVES
    }


def _model_leaves(signature: int) -> Leaves:
    """An Intel CPU with 32 KiB, 256 KiB and 8 MiB of cache."""
    ebx, edx, ecx = struct.unpack("<3I", b"GenuineIntel")
    return {
        (0, 0): [0xD, ebx, ecx, edx],
        (1, 0): [signature, 0x00010800, 0, 0x078BFBFF],
        (2, 0): [0x0000FF01, 0, 0, 0],  # "caches are described in leaf 4"
        (4, 0): [0x121, 0x01C0003F, 63, 0],
        (4, 1): [0x122, 0x01C0003F, 63, 0],
        (4, 2): [0x143, 0x01C0003F, 511, 0],
        (4, 3): [0x163, 0x03C0003F, 8191, 0],
        (_EXTENDED, 0): [_EXTENDED + 8, 0, 0, 0],
        (_EXTENDED + 1, 0): [0, 0, 0, 0x28100800],
        (_EXTENDED + 8, 0): [0x3028, 0, 0, 0],
    }


def _state_leaves(has_avx512: bool) -> Leaves:
    """Where xsave puts each register file. The size is the most that any engine writes."""
    leaves = {(0xD, 0): [0xE7 if has_avx512 else 7, 0xA80, 0xA80, 0], (0xD, 2): [256, 576, 0, 0]}
    return leaves | {
        (0xD, 5): [64, 1088, 0, 0],
        (0xD, 6): [512, 1152, 0, 0],
        (0xD, 7): [1024, 1664, 0, 0],
    }


def summarise(features: Iterable[str]) -> str:
    """With the many parts of AVX-512 as one."""
    return ", ".join(sorted({"avx512" if f.startswith("avx512") else f for f in features}))
