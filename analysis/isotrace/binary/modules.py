"""Which file each address of a running target comes from."""

import os
from collections.abc import Set
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from elftools.common.exceptions import ELFError

from isotrace.binary.elf import ElfFile, Symbol
from isotrace.binary.generated import GeneratedInstruction, is_generated
from isotrace.host.errors import Inconclusive

GENERATED_CODE = (
    "the target runs code that was generated, changed or replaced at run time, which only "
    "Valgrind follows"
)


class Location(NamedTuple):
    """The same under every engine, wherever the module was loaded."""

    module: Path
    offset: int  # the address as the module's own file has it

    def __str__(self) -> str:
        return f"{module_name(self.module)}+{self.offset:#x}"

    def function(self) -> Symbol | None:
        """By the module's own symbols, which alone may decide what a check finds."""
        elf = elf_file(self.module)
        return None if elf.is_linker_stub(self.offset) else elf.function_at(self.offset)

    def named_function(self) -> Symbol | None:
        """For the reader: also by the symbols of a separate debug file."""
        elf = elf_file(self.module)
        if elf.is_linker_stub(self.offset):
            return None
        return elf.debug.function_at(self.offset) or elf.function_at(self.offset)


class Function(NamedTuple):
    number: int  # tells functions apart
    is_own: bool  # to the target
    symbol: Symbol | None

    @property
    def extent(self) -> range:
        """Offsets that are known to be its."""
        start, size = (self.symbol.start, self.symbol.size) if self.symbol else (0, 0)
        return range(start, start + size)


class CodeMapping(NamedTuple):
    start: int
    end: int
    file_offset: int
    path: Path


@cache
def elf_file(path: Path) -> ElfFile:
    return GeneratedInstruction(path) if is_generated(path) else ElfFile(path)


def is_elf(path: Path) -> bool:
    with suppress(OSError), path.open("rb", buffering=0) as file:
        return file.read(4) == b"\x7fELF"
    return False


def module_name(path: Path) -> str:
    """libgmp.so.10 for libgmp.so.10.4.1: the name that stays across updates."""
    stem, marker, version = path.name.partition(".so.")
    return f"{stem}{marker}{version.partition('.')[0]}"


class AddressSpace:
    def __init__(self, program: Path, own_functions: Set[str]) -> None:
        self._program = program.resolve()
        self._own_functions = own_functions
        self.mappings: list[CodeMapping] = []
        self.generated: dict[int, Location] = {}  # the latest at each address
        self._executable: list[range] = []

    def refresh(self, pid: int) -> None:
        """Adds the process's code: what is mapped from a file and executable."""
        found, self._executable = [], []
        for line in Path(f"/proc/{pid}/maps").read_bytes().splitlines():
            span, permissions, offset, _, _, *name = line.split(maxsplit=5)
            if b"x" not in permissions:
                continue
            path = Path(os.fsdecode(name[0].replace(b"\\012", b"\n")) if name else "")
            start, end = (int(number, 16) for number in span.split(b"-"))
            self._executable.append(range(start, end))
            if path.is_absolute() and path.is_file() and is_elf(path):
                found.append(CodeMapping(start, end, int(offset, 16), path))
        self.mappings = list(dict.fromkeys(found + self.mappings))

    def locate(self, address: int) -> Location | None:
        return self.generated.get(address) or self.locate_in_file(address)

    def locate_in_file(self, address: int) -> Location | None:
        mapping = self._mapping_of(address)
        if mapping is None:
            return None
        offset = mapping.file_offset + address - mapping.start
        return Location(mapping.path, elf_file(mapping.path).address_of_offset(offset))

    def locate_data(self, address: int) -> Location | None:
        """None unless it is in a module's own code or variables."""
        for mapping in self.mappings:
            with suppress(ELFError):
                elf = elf_file(mapping.path)
                offset = elf.address_in_image(mapping.file_offset + address - mapping.start)
                if offset is not None:
                    return Location(mapping.path, offset)
        return None

    def is_heap_key(self, pid: int, address: int) -> bool:
        """Whether this is glibc's own variable for it, which no target can name."""
        self.refresh(pid)
        place = self.locate_data(address)
        if place is None:
            return False
        variable = elf_file(place.module).symbol_named("tcache_key")
        if variable is None:
            return place.module.name.startswith(("libc.so.", "libc-2."))
        return variable.start == place.offset

    def code_at(self, pid: int, address: int, size: int) -> tuple[Location, bytes]:
        """From the file; the recorder checks that memory holds the same."""
        if self._mapping_of(address) is None:
            self.refresh(pid)
        mapping = self._mapping_of(address)
        if mapping is None:
            raise Inconclusive(f"{GENERATED_CODE} (at {address:#x})")
        with mapping.path.open("rb", buffering=0) as file:
            code = os.pread(file.fileno(), size, mapping.file_offset + address - mapping.start)
        location = self.locate_in_file(address)
        assert location
        return location, code

    def held_code_at(self, pid: int, address: int, size: int) -> tuple[int, bytes, bytes]:
        """Its offset in its mapping, what memory holds there, and what a module's file has."""
        self.refresh(pid)
        start = next((span.start for span in self._executable if address in span), address)
        with Path(f"/proc/{pid}/mem").open("rb", buffering=0) as memory:
            held = os.pread(memory.fileno(), size, address)
        filed = self.code_at(pid, address, size)[1] if self._mapping_of(address) else b""
        return address - start, held, filed

    def function_of(self, address: int, location: Location) -> Function:
        symbol = location.function()
        if symbol:
            is_own = location.module == self._program and symbol.name in self._own_functions
            return Function(address - location.offset + symbol.start, is_own, symbol)
        is_stub = elf_file(location.module).is_linker_stub(location.offset)
        return Function(0 if is_stub else address - location.offset + 1, False, None)

    def _mapping_of(self, address: int) -> CodeMapping | None:
        return next((m for m in self.mappings if m.start <= address < m.end), None)
