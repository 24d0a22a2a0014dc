"""What is particular to programs that hold Go's runtime."""

from pathlib import Path

from isotrace.binary.modules import Location, elf_file


def holds_go(program: Path) -> bool:
    return ".go.buildinfo" in elf_file(program).section_names


def switches_goroutines(location: Location) -> bool:
    """Whether this is in the function whose last jump goes on in a goroutine."""
    symbol = location.function()
    return symbol is not None and symbol.name == "gogo"
