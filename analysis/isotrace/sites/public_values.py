"""From [[target.declassify]] entries to the site table's public values."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from isotrace.binary.columns import UNREADABLE, Columns
from isotrace.binary.elf import Symbol
from isotrace.binary.functions import Function, demangled, functions_named
from isotrace.binary.go import is_go_code
from isotrace.binary.modules import Location, elf_file
from isotrace.binary.signatures import Signature
from isotrace.host.errors import UsageError
from isotrace.host.wording import first_few, grouped
from isotrace.model.declassification import Declassification
from isotrace.sites.instruction_set import InstructionSet
from isotrace.sites.layout import MAX_PUBLIC_VALUES, Public, PublicValue, Site, SiteTable

_TOO_MANY = f"[[target.declassify]] takes at most {MAX_PUBLIC_VALUES} entries and functions"
_LONGEST_STUB = 48  # bytes
_THUNK = "_ZT"  # of C++, which only adjusts `this`


class PublicValues:
    """Its methods raise UsageError for an entry that is ambiguous or cannot be applied."""

    def __init__(self, table: SiteTable, instructions: InstructionSet) -> None:
        self._table, self._instructions = table, instructions
        self._convention = instructions.convention
        self._entries: list[Declassification] = []
        self._functions: dict[Location, Site] = {}  # the first site of each decoded one
        self.modules: list[Path] = []  # that hold those
        self._named, self._columns = cache(functions_named), cache(Columns)
        self._stubs = cache(self._stubs_in)

    def add_entries(self, entries: Sequence[Declassification]) -> None:
        for entry in entries:
            if len(self._entries) == MAX_PUBLIC_VALUES:
                raise UsageError(_TOO_MANY)
            self._entries.append(entry)
            for function in self._matches(entry):
                if function.location in self._functions:
                    self._append(len(self._entries) - 1, function)
        self._table.entry_count = len(self._entries)

    def add_function(self, location: Location, first: Site) -> None:
        """Call before that site is in the table."""
        if location in self._functions:
            return
        if location.module not in self.modules:
            self.modules.append(location.module)
        matching = [
            (number, function)
            for number, entry in enumerate(self._entries)
            for function in self._matches(entry)
            if function.location == location
        ]
        self._functions[location] = first
        for number, function in matching:
            self._append(number, function)

    def require_decoded(self, entry: Declassification) -> None:
        if not any(function.location in self._functions for function in self._matches(entry)):
            raise UsageError(f"{entry.title}: no function of that name has run")

    def keep_entries(self, count: int) -> None:
        """Takes the later ones back."""
        table = self._table
        values = map(PublicValue.from_buffer_copy, table.public_values[: table.public_value_count])
        kept = [value for value in values if value.entry < count]
        table.public_values[: len(kept)] = kept
        table.public_value_count, table.entry_count = len(kept), count
        del self._entries[count:]

    def _matches(self, entry: Declassification) -> list[Function]:
        named = (one for module in self.modules for one in self._named(module, entry.function))
        found = [one for one in named if not entry.file or one.is_in(entry.file)]
        if len({function.identity for function in found}) > 1:
            is_overloaded = len({function.name for function in found}) > 1
            raise UsageError(
                f"{entry.title}: that may be {first_few(map(str, found), 4, ' or ')}; choose one "
                + ("by its whole name" if is_overloaded else "with `file`")
            )
        return found

    def _append(self, number: int, function: Function) -> None:
        entry, table = self._entries[number], self._table
        first = self._functions[function.location]
        with _naming(entry, function):
            if is_go_code(function.location):
                raise UsageError(
                    "Go passes values in other registers than C: call isotrace.Declassify in "
                    "the Go code, or accept the finding in a baseline"
                )
            if merged := function.merged_names() or self._folded_names(function):
                raise UsageError(
                    f"{first_few(merged, 3)} share its code, so their calls cannot be told apart; "
                    "if the compiler has merged them, build with -fno-ipa-icf"
                )
            if entry.argument and not self._convention.registers:
                raise UsageError("its arguments are passed on the stack")
            if entry.argument and not first.has_arguments:
                raise UsageError("its first instruction leaves no room to record its arguments")
            columns = self._columns(function.location.module)
            value = _public_value(entry, Signature(function, columns, self._convention))
        if table.public_value_count == MAX_PUBLIC_VALUES:
            raise UsageError(_TOO_MANY)
        value.function, value.entry = first.address, number
        table.public_values[table.public_value_count] = value
        table.public_value_count += 1  # last, since a replay is reading

    def _stubs_in(self, module: Path) -> dict[int, list[Symbol]]:
        """Short functions, by the address that they lead straight to."""
        elf, target = elf_file(module), self._instructions.first_target
        short = (symbol for symbol in elf.code_symbols if 0 < symbol.size <= _LONGEST_STUB)
        return grouped(
            (target(elf.bytes_at(s.start & ~self._instructions.mode_bits, s.size), s.start), s)
            for s in short
        )

    def _folded_names(self, function: Function) -> list[str]:
        """Of exported functions with equal code, gcc keeps one and may send all calls there. The
        others become stubs, which unlike wrappers in the source have no debug information."""
        module, start = function.location
        columns = self._columns(module)
        if columns.is_from_clang(start) or not columns.function(start):
            return []
        stubs = [s for s in self._stubs(module).get(start, ()) if not s.name.startswith(_THUNK)]
        names = [stub.name for stub in stubs if not columns.function(stub.start)]
        # The linker may have removed the stub.
        alike = Signature(function, columns, self._convention).alike_without_code()
        folded = demangled(names + [n for n in alike if not elf_file(module).symbol_named(n)])
        return sorted({function.name, *folded}) if folded else []


@contextmanager
def _naming(entry: Declassification, function: Function) -> Iterator[None]:
    try:
        yield
    except (UsageError, *UNREADABLE) as error:
        why = error if isinstance(error, UsageError) else "its debug information cannot be read"
        raise UsageError(f"{entry.title}: cannot be applied to {function}: {why}") from None


def _public_value(entry: Declassification, signature: Signature) -> PublicValue:
    if not entry.argument:
        return PublicValue(what=Public.RESULT, size=signature.result_width())
    register = signature.argument(entry.argument)
    if not entry.is_buffer:
        return PublicValue(what=Public.ARGUMENT, argument=register.position, size=register.width)
    if register.is_pointer is False:
        raise UsageError(f"argument {entry.argument} is no pointer")
    what = Public.BUFFER_AT_ENTRY if entry.when == "entry" else Public.BUFFER_AT_EXIT
    value = PublicValue(what=what, argument=register.position, offset=entry.offset)
    if not entry.size_argument:
        value.size = entry.size
    elif (size := signature.argument(entry.size_argument)).is_pointer:
        raise UsageError(f"argument {entry.size_argument} is a pointer, not a size")
    else:
        value.size_argument = size.position
    return value
