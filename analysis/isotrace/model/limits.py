"""What a check did not cover. docs/checking.md explains each code."""

from dataclasses import dataclass
from enum import StrEnum, auto


class LimitCode(StrEnum):
    """Users' files name these, so a code never changes its spelling or widens its meaning."""

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[str]) -> str:
        return name.lower().replace("_", "-")

    # Methods
    NO_TAINT = auto()
    NO_TRACES = auto()
    NO_MEMCHECK = auto()
    MEMCHECK_FAILED = auto()
    MEMCHECK_UNINITIALISED = auto()
    MEMCHECK_OTHER_CODE = auto()
    MEMCHECK_RANDOMNESS = auto()
    MEMCHECK_QUERY = auto()
    MEMCHECK_DECLASSIFIED = auto()
    SET_ASIDE_DIFFERENCE = auto()
    UNREPEATABLE_TRACES = auto()
    NO_NATIVE_RUN = auto()
    OUTPUT_VARIES = auto()
    WINDOW_BITS = auto()
    # The machine
    HIDDEN_FEATURES = auto()
    UNUSED_FEATURE = auto()
    UNSHOWN_FEATURE = auto()
    ISA_LEVEL = auto()
    VARIABLE_LATENCY = auto()
    SYSTEM_CALLS = auto()
    KERNEL_DATA = auto()
    ONE_INTERLEAVING = auto()
    SIGNAL_TIMING = auto()
    HEAP_LAYOUT = auto()
    PAGE_LAYOUT = auto()
    # Inputs
    SECRET_UNREACHED = auto()
    SETUP_BRANCH = auto()
    PUBLIC_RANDOMNESS = auto()
    SETUP_RANDOMNESS = auto()
    HEAP_KEY = auto()
    STACK_RESIDUE = auto()
    DECLASSIFIED = auto()
    DECLASSIFIED_ADDRESS = auto()
    CLASSIFIED_FIXED = auto()
    # Baselines
    LOOSE_BASELINE = auto()
    BEHIND_ACCEPTED_BRANCH = auto()
    # Timing
    TIMING_ONE_PUBLIC = auto()
    TIMING_CLASSIFIED = auto()
    TIMING_DECLASSIFIED = auto()
    TIMING_PREPARE = auto()
    TIMING_UNPINNED = auto()
    TIMING_STOPPED = auto()
    TIMING_ORDER = auto()
    TIMING_UNPAIRED = auto()
    # A text of a result that was stored without codes
    UNCODED = auto()


@dataclass(frozen=True)
class Limit:
    code: str  # a LimitCode, unless a later isotrace wrote the result
    text: str

    def __str__(self) -> str:
        return self.text if self.code == LimitCode.UNCODED else f"[{self.code}] {self.text}"
