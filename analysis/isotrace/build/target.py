"""What is checked: source files or a package and how to build them, or a built program."""

import os
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from isotrace.host.errors import UsageError
from isotrace.host.files import opened

C_SUFFIXES = frozenset({".c"})
CXX_SUFFIXES = frozenset({".cc", ".cpp", ".cxx", ".c++", ".C"})
SOURCE_SUFFIXES = C_SUFFIXES | CXX_SUFFIXES
ASSEMBLY_SUFFIXES = frozenset({".s", ".S"})
MANIFEST = "Cargo.toml"


@dataclass(frozen=True)
class BuildOptions:
    cc: str = "cc"
    cflags: tuple[str, ...] = ()
    libs: tuple[str, ...] = ()
    sources: tuple[Path, ...] = ()  # compiled and linked beside the target's own file
    sysroot: Path | None = None  # holds the libraries of another architecture
    # For a Cargo package, which `cc` only links:
    features: tuple[str, ...] = ()
    default_features: bool = True
    triple: str | None = None


@dataclass(frozen=True)
class Target:
    name: str  # as the user wrote it
    source: Path
    options: BuildOptions = BuildOptions()
    defines: tuple[tuple[str, str], ...] = ()
    include_folders: tuple[Path, ...] = ()
    archives: tuple[Path, ...] = ()
    cpu: str | None = None  # the feature set that the code needs, if it cannot run on any
    arguments: tuple[str, ...] | None = None  # if not None, `source` is a built program
    kernel: str | None = None  # with its parameters, if it is a built-in one

    @property
    def sources(self) -> tuple[Path, ...]:
        return (self.source, *self.options.sources)

    @property
    def is_package(self) -> bool:
        return self.arguments is None and is_manifest(self.source)


def is_manifest(file: str | Path) -> bool:
    return Path(file).name == MANIFEST


def is_file_name(text: str) -> bool:
    """Whether a TARGET argument is a path, and so neither a kernel nor a listed target's name."""
    return "/" in text or Path(text).suffix in SOURCE_SUFFIXES or is_manifest(text)


def source_target(text: str, options: BuildOptions) -> Target:
    path = Path(text)
    for file in (path, *options.sources):
        if not file.is_file():
            raise UsageError(f"{file}: {'not a file' if file.exists() else 'no such file'}")
    if path.suffix not in SOURCE_SUFFIXES and not is_manifest(path):
        raise UsageError(
            f"{text}: a target is a C or C++ file (.c, .cc, .cpp, .cxx), or a package's {MANIFEST}"
        )
    return Target(text, path.absolute(), options)


def program_target(command: Sequence[str], sysroot: Path | None = None) -> Target:
    """A built program that marks its own secrets, and its arguments."""
    if not command or not command[0]:
        raise UsageError("--program needs a command: isotrace check --program -- ./test ARGS")
    name, path = command[0], Path(command[0])
    if "/" not in name and not path.is_file():
        path = Path(shutil.which(name) or name)
    if not path.is_file():
        raise UsageError(f"{name}: {'not a file' if path.exists() else 'no such file'}")
    if path.suffix in SOURCE_SUFFIXES:
        raise UsageError(f"{name}: --program takes a built program, so compile it first")
    with opened(path) as file:
        header = file.read(20)
    if header.startswith(b"#!"):
        raise UsageError(
            f"{name} is a script; name the program that it starts. For libtool's wrappers: "
            f"libtool --mode=execute isotrace check --program -- {shlex.quote(name)}"
        )
    if not header.startswith(b"\x7fELF"):
        raise UsageError(f"{name} is not a Linux program")
    if not os.access(path, os.X_OK):
        raise UsageError(f"{name} is not executable")
    return Target(
        shlex.join(command),
        path.absolute(),
        BuildOptions(sysroot=sysroot),
        arguments=tuple(command[1:]),
    )
