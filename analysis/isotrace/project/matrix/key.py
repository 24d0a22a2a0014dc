"""A digest of all that decides a result and is known before the target runs."""

import hashlib
import os
import re
import shutil
import sys
from functools import cache
from importlib import metadata
from pathlib import Path

from isotrace.arch.x86_64 import cpu
from isotrace.build import toolchain
from isotrace.build.cache import content_digest
from isotrace.build.program import Program
from isotrace.host.cpu_name import host_name
from isotrace.host.paths import native_root
from isotrace.host.repository import repository_root
from isotrace.model.options import HOST_CPU, CheckOptions
from isotrace.project.matrix.inputs import fingerprint

_PACKAGES = ("bochscpu-python", "iced-x86", "numpy", "pyelftools", "pypcode", "unicorn")
_PROGRAMS = ("valgrind", "addr2line")
_NATIVE_FOLDERS = ("impl", "harness", "traces", "ct_checks")
# Shells and CI systems give these new values in every run.
_BOOKKEEPING = re.compile(
    r"(GITHUB|RUNNER|ACTIONS|CI|GITLAB|SSH|TERM|XDG_SESSION|PYTEST)_.*|_|(OLD)?PWD|SHLVL|HOSTNAME"
    r"|MAKE(FLAGS|LEVEL|OVERRIDES|_TERM(OUT|ERR))|MFLAGS|TERM|COLUMNS|LINES|NO_COLOR|TMUX(_PANE)?"
    r"|WINDOWID|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|ImageVersion"
)


def result_key(built: Program, options: CheckOptions) -> str:
    """The program's bytes stand for every source, header and static library in it."""
    target, program = built.target, built.path.read_bytes()
    own_values = (*options.secrets, *options.publics, options.public_bits or "")
    parts = [
        hashlib.sha256(program).hexdigest(),
        target,
        toolchain.built_with(target) if target.arguments is None else None,
        options,
        [content_digest([Path(value)]) for value in own_values if value and os.path.lexists(value)],
        _variables(program),
        (Path.cwd(), repository_root()),  # which file names in a result start from
        _host(),
        _engines(),
        own_source_digest(),
    ]
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


@cache
def own_source_digest() -> str:
    """The same for a checkout and for a wheel that was built from it."""
    package = Path(__file__).resolve().parents[2]
    modules = sorted(package.rglob("*.py"))
    return content_digest([*modules, *(native_root() / folder for folder in _NATIVE_FOLDERS)])


def _variables(program: bytes) -> list[tuple[str, str]]:
    """A target inherits all of ours. Bookkeeping counts only if the program names it."""
    return sorted(
        (name, value)
        for name, value in os.environ.items()
        if not _BOOKKEEPING.fullmatch(name) or (name != "_" and os.fsencode(f"{name}\0") in program)
    )


def _host() -> list[object]:
    features = cpu.host_features()
    family_and_model = cpu.cpuid_leaves(HOST_CPU, features)[1, 0][0]
    return [host_name(), family_and_model, sorted(features)]


def _engines() -> list[object]:
    """The files that the engines load, such as Valgrind's tools and Bochs, are among the inputs."""
    programs = [(path := shutil.which(name)) and fingerprint(path) for name in _PROGRAMS]
    return [sys.version, programs, [_package_version(name) for name in _PACKAGES]]


@cache
def _package_version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None
