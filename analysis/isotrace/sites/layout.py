"""The records of traces/sites.h and ct_checks/replay/rule.h, which explain each field.

tests/checks/test_layout.py compiles every offset and constant here against those headers.
"""

from ctypes import Structure, c_char, c_uint8, c_uint16, c_uint32, c_uint64
from enum import IntEnum

MAX_SITES = 1 << 20
INDEX_SLOTS = 1 << 21
MAX_RUN_LENGTH = 32
MAX_PROBES = 22
MAX_SITE_WORDS = 48
MAX_ACCESSES = 2
ARGUMENT_WORDS = 6
MAX_TIMED_OPERANDS = 3
MAX_PATH_BYTES = 4096
RECIPE_WORDS = 7
SHOWN_CPU_WORDS = 1024
MAX_PUBLIC_VALUES = 1024
NO_VALUE = 0xFFFF


class Detail(IntEnum):
    NONE, HASH, EVENTS, VALUES = range(4)


class Offset(IntEnum):
    CONTIGUOUS, VECTOR32, VECTOR64, BIT_INDEX, BYTE = range(5)


class Enable(IntEnum):
    ALWAYS, BITS, SIGNS, POPCOUNT, NONZERO = range(5)


class Use(IntEnum):
    READ, WRITE, PREFETCH = 1, 2, 4


class Flow(IntEnum):
    NEXT, JUMP, CALL, RETURN, REPEAT = range(5)


class Coroutine(IntEnum):
    NONE, PARK, CHOOSE, RESUME = range(4)


class Storage(IntEnum):
    NONE, REGISTER, MEMORY, CONSTANT = range(4)


class Public(IntEnum):
    RESULT, ARGUMENT, BUFFER_AT_ENTRY, BUFFER_AT_EXIT = range(4)


def byte_fields(names: str) -> list[tuple[str, type[c_uint8]]]:
    return [(name, c_uint8) for name in names.split()]


def half_fields(names: str) -> list[tuple[str, type[c_uint16]]]:
    return [(name, c_uint16) for name in names.split()]


class Probe(Structure):
    _fields_ = byte_fields("kind number size")


class Access(Structure):
    _fields_ = (
        ("lane_size", c_uint16),
        *byte_fields("lanes use address_word offset offset_word offset_shift"),
        *byte_fields("enable enable_word enable_bits"),
    )


class Span(Structure):
    _fields_ = half_fields("start size")


class Site(Structure):
    _fields_ = (
        ("address", c_uint64),
        ("function", c_uint64),
        ("rule_at", c_uint32),
        *byte_fields("is_own ends_run has_arguments coroutine_step"),
        *half_fields("run_event_words run_value_words"),
        *byte_fields("length flow event_probes value_probes event_words value_words"),
        *byte_fields("access_count timed_count frame_word"),
        ("code", c_uint8 * 20),
        ("probes", Probe * MAX_PROBES),
        ("timed", Span * MAX_TIMED_OPERANDS),
        ("accesses", Access * MAX_ACCESSES),
        ("recipe", c_uint64 * RECIPE_WORDS),
    )


class PublicValue(Structure):
    _fields_ = (
        ("function", c_uint64),
        ("offset", c_uint32),
        ("size", c_uint32),
        ("entry", c_uint16),
        *byte_fields("what argument size_argument"),
    )


class SiteTable(Structure):
    _fields_ = (
        ("seed", c_uint64),
        ("randomness_is_secret", c_uint32),
        ("has_coroutines", c_uint32),
        ("site_count", c_uint32),
        ("values_path", c_char * MAX_PATH_BYTES),
        ("answers_path", c_char * MAX_PATH_BYTES),
        ("shown_cpu", c_uint64 * SHOWN_CPU_WORDS),
        ("entry_count", c_uint32),
        ("public_value_count", c_uint32),
        ("public_values", PublicValue * MAX_PUBLIC_VALUES),
        ("index", c_uint32 * INDEX_SLOTS),
        ("sites", Site * MAX_SITES),
    )


class Operand(Structure):
    _fields_ = (*half_fields("where size value_at"), *byte_fields("storage widened is_weak"))


def first_index_slot(address: int) -> int:
    return ((address ^ address >> 21) & 0xFFFFFFFF) % INDEX_SLOTS
