"""The functions that a module has under a name that a user wrote."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from isotrace.binary.elf import Symbol
from isotrace.binary.modules import Location, elf_file, module_name
from isotrace.binary.symbols import resolve_frames
from isotrace.host import process

LOCAL = 0  # STB_LOCAL
_FUNCTION = 2  # STT_FUNC
INDIRECT = 10  # STT_GNU_IFUNC: the code at such a symbol only chooses the function
# What compilers append to the name of a copy whose arguments may be others.
CLONE = re.compile(r"\.(isra|constprop|part|specialized|argelim|argprom)\b.*")
_RENAMED = re.compile(r"@.*|\.(lto_priv|llvm|localalias)\b.*")  # and otherwise the same
_RUST_NAME = re.compile(r"_R|_ZN.*17h[0-9a-f]{16}E")  # v0 and legacy
_ALIAS_PARTS = re.compile(r"^_*(GI_+)?|[.@].*")


class Function(NamedTuple):
    location: Location
    symbol: Symbol
    name: str  # demangled
    file: str | None

    @property
    def identity(self) -> object:
        """Equal for the copies that several files make of a function in a header."""
        return (self.location.module, self.file, self.name) if self.file else self.location

    def merged_names(self) -> list[str]:
        """Of two or more functions that may have become this one, as gcc makes of static ones
        with equal code. Aliases that are exported, or differ only in their prefix, are meant."""
        symbols = elf_file(self.location.module).code_symbols
        here = [s for s in symbols if s.start == self.symbol.start and s.kind == _FUNCTION]
        names = {_ALIAS_PARTS.sub("", name) for name in demangled(s.name for s in here)}
        return sorted(names) if len(names) > 1 and any(s.binding == LOCAL for s in here) else []

    def is_in(self, file: str) -> bool:
        """`file` is the module's name, or the end of the source's path."""
        module, wanted = self.location.module, Path(file).parts
        is_source = self.file and Path(self.file).absolute().parts[-len(wanted) :] == wanted
        return bool(is_source) or file in (module.name, module_name(module))

    def __str__(self) -> str:
        return f"{self.name} in {self.file or module_name(self.location.module)}"


def functions_named(module: Path, name: str) -> list[Function]:
    """By any alias. A C++ name may be mangled, or demangled with or without its parameters."""
    words = re.findall(r"\w+", re.split(r"[<(]|\boperator\b", name)[0])[-1:]
    symbols = [s for s in elf_file(module).code_symbols if all(word in s.name for word in words)]
    plain = [_RENAMED.sub("", symbol.name) for symbol in symbols]
    spellings = zip(plain, demangled(plain), demangled(plain, "--no-params"), strict=True)
    named = {
        Location(module, symbol.start): (symbol, names[1])
        for symbol, names in zip(symbols, spellings, strict=True)
        if symbol.kind != INDIRECT
        and (name in (symbol.name, *names[:2]) or (name == names[2] and "." not in names[0]))
    }
    frames = resolve_frames(named)
    return [Function(at, *named[at], frames[at][-1].file) for at in named]


def lasting_name(symbol: Symbol) -> str:
    """For a file to name it by. Rust's own holds a hash, which changes from build to build."""
    is_rust = _RUST_NAME.match(symbol.name)
    return demangled([_RENAMED.sub("", symbol.name)])[0] if is_rust else symbol.name


def demangled(names: Iterable[str], *options: str) -> list[str]:
    names = list(names)
    mangled = [name for name in names if name.startswith(("_Z", "_R")) and name.isprintable()]
    rust = list(filter(_RUST_NAME.match, mangled))
    cxx = [name for name in mangled if not _RUST_NAME.match(name)]
    readable = _filtered(cxx, *options) | _filtered(rust, "--no-verbose")  # without hashes
    return [readable.get(name, name) for name in names]


def _filtered(mangled: list[str], *options: str) -> dict[str, str]:
    if not mangled:
        return {}
    answer = process.run(["c++filt", *options], feed="\n".join(mangled).encode()).stdout
    return dict(zip(mangled, answer.splitlines(), strict=False))
