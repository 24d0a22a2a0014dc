"""The shared libraries that a program brings along."""

from functools import cache
from pathlib import Path

from elftools.elf.elffile import ELFFile

from isotrace.binary.modules import is_elf


@cache
def linked_libraries(program: Path) -> list[Path]:
    """Those that it names by a path or finds in its run path, and so not the system's."""
    with program.open("rb") as stream:
        sections = ELFFile(stream).iter_sections("SHT_DYNAMIC")
        tags = [tag for section in sections for tag in section.iter_tags()]  # type: ignore[attr-defined]
    run_path = ":".join(getattr(tag, "runpath", getattr(tag, "rpath", "")) for tag in tags)
    folders = [Path(f.replace("$ORIGIN", str(program.parent))) for f in run_path.split(":") if f]
    names = [tag.needed for tag in tags if hasattr(tag, "needed")]
    places = ([Path(name)] if "/" in name else [f / name for f in folders] for name in names)
    found = (next(filter(is_elf, files), None) for files in places)
    return [file.resolve() for file in found if file]
