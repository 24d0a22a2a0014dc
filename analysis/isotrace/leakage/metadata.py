"""What a target says about itself through isotrace_describe. docs/compare.md lists the keys."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from isotrace.host.errors import UsageError
from isotrace.tracefile.trace import Trace

MAX_WINDOW_BITS = 8
TABLE_READS = "table_reads"

_COUNT_PREFIX = "count."
_CLONE_SUFFIX = re.compile(r"(\.(isra|constprop|lto_priv|llvm)\.\d+)+$")


@dataclass(frozen=True)
class Exponent:
    """The secret's first `bits` bits, little-endian. Window 0 holds the lowest of them."""

    bits: int
    window_bits: int

    @property
    def windows(self) -> int:
        return -(-self.bits // self.window_bits)

    @property
    def values(self) -> int:
        return 1 << self.window_bits

    def width_of(self, window: int) -> int:
        """The top window may be short."""
        return min(self.window_bits, self.bits - window * self.window_bits)

    def joined(self, windows: Sequence[int]) -> int:
        number = sum(value << at * self.window_bits for at, value in enumerate(windows))
        return number & (1 << self.bits) - 1

    def split(self, number: int) -> list[int]:
        return [number >> at * self.window_bits & self.values - 1 for at in range(self.windows)]

    def placed(self, number: int, secret: bytes) -> bytes:
        """`secret` with this number as its exponent."""
        rest = int.from_bytes(secret, "little") >> self.bits << self.bits
        return (rest | number).to_bytes(len(secret), "little")


def exponent_of(metadata: Mapping[str, str], secret_size: int) -> Exponent | None:
    """Without exponent_bits, the whole secret is the exponent."""
    if "window_bits" not in metadata:
        return None
    bits = _number(metadata, "exponent_bits", 8 * secret_size, default=8 * secret_size)
    return Exponent(bits, _number(metadata, "window_bits", min(bits, MAX_WINDOW_BITS)))


def lanes_of(metadata: Mapping[str, str]) -> int:
    return _number(metadata, "lanes", 1 << 16)


def counted_functions(metadata: Mapping[str, str]) -> dict[str, str]:
    """By operation. An empty name says that the target has no such operation."""
    return {
        key.removeprefix(_COUNT_PREFIX): function
        for key, function in metadata.items()
        if key.startswith(_COUNT_PREFIX)
    }


def is_function(symbol: str, function: str) -> bool:
    """Compilers rename a function that they specialise."""
    return bool(function) and _CLONE_SUFFIX.sub("", symbol) == function


def operation_counts(trace: Trace) -> dict[str, int | None]:
    """None where the function was never entered, since the compiler may have inlined it."""
    functions = counted_functions(trace.header.metadata)
    calls = trace.calls() if functions else {}
    return {
        operation: sum(n for symbol, n in calls.items() if is_function(symbol, function))
        or (None if function else 0)
        for operation, function in functions.items()
    }


def _number(metadata: Mapping[str, str], key: str, most: int, default: int = 1) -> int:
    text = metadata.get(key, str(default))
    if not re.fullmatch("[0-9]{1,9}", text) or not 1 <= int(text) <= most:
        raise UsageError(f"isotrace_describe: {key} is {text!r}, but must be from 1 to {most}")
    return int(text)
