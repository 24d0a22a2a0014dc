"""What is particular to programs that hold Go's runtime."""

import re
from pathlib import Path

from isotrace.binary.go_table import GoFrame
from isotrace.binary.linked import linked_libraries
from isotrace.binary.modules import Location, elf_file
from isotrace.languages import go

_TYPE_ARGUMENTS = re.compile(r"\[.*\]")
_PARKING = re.compile(r"runtime\.(mcall|morestack)(\.abi0)?")
# Each goroutine has a word, g.sched.pc, that says where it goes on.
_STORES_THAT_WORD = re.compile(rb"[\x48\x49\x4c\x4d]\x89[\x40-\x7f]\x40")  # mov %r, 0x40(g)
_LOADS_THAT_WORD = re.compile(rb"[\x48\x49\x4c\x4d]\x8b[\x40-\x7f]\x08")  # mov 8(sched), %r


def holds_go(program: Path) -> bool:
    """Itself, or in a library that it is linked with."""
    elf = elf_file(program)
    return elf.holds_go or any(elf_file(file).holds_go for file in linked_libraries(elf))


def go_frames(location: Location) -> list[GoFrame]:
    """Innermost first, and named as in Go's tracebacks. Empty outside Go's code."""
    table = elf_file(location.module).go_table
    frames = table.frames(location.offset) if table else []
    return [one._replace(function=_shown(one.function)) for one in frames]


def _shown(symbol: str) -> str:
    return _TYPE_ARGUMENTS.sub("[...]", symbol).replace("%2e", ".")


def is_go_code(location: Location) -> bool:
    """If the table cannot be read, all of its module may be."""
    elf = elf_file(location.module)
    return bool(go_frames(location)) if elf.go_table else elf.holds_go


def library_functions(program: Path) -> set[str]:
    """The symbols of Go's standard library and of dependencies."""
    elf = elf_file(program)
    if not (table := elf.go_table):
        return set()
    return {
        symbol.name
        for symbol in elf.code_symbols
        if (frames := table.frames(symbol.start)) and go.is_library(frames[-1].file or "")
    }


def adjusts_stack_word(location: Location) -> bool:
    """Whether this code tests a word of a moving stack for pointing into it. It does so for every
    variable whose address is taken, also before the variable is set."""
    return [one.function for one in go_frames(location)[:1]] == ["runtime.adjustpointer"]


def parks_goroutine(function: str, instruction: bytes) -> bool:
    return bool(_PARKING.fullmatch(function) and _STORES_THAT_WORD.fullmatch(instruction))


def chooses_goroutine(function: str, instruction: bytes) -> bool:
    return resumes_goroutine(function) and bool(_LOADS_THAT_WORD.fullmatch(instruction))


def resumes_goroutine(function: str) -> bool:
    """Whether its last jump goes on in a goroutine."""
    return function == "gogo"
