"""How to get names and lines for findings that lack them. This is advice, and never a limit."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from isotrace.binary.debug_files import FOLDERS_VARIABLE, named_folders
from isotrace.binary.generated import is_generated
from isotrace.binary.modules import Location, elf_file, module_name
from isotrace.host import process
from isotrace.host.errors import Inconclusive
from isotrace.model.result import Finding

_QUERY_SECONDS = 10
_OWN_DEBUG_PACKAGES = {"libc6": "libc6-dbg"}  # in the main archive


def naming_hints(findings: Iterable[Finding], locations: Iterable[Location]) -> list[str]:
    """One for each module, then one for each folder of the user's that is missing.
    `locations` include those of the findings."""
    bare = {finding.stack[0].location for finding in findings if not finding.stack[0].line}
    without_lines = (at for at in locations if str(at) in bare and not is_generated(at.module))
    modules = {
        at.module for at in without_lines if not elf_file(at.module).is_linker_stub(at.offset)
    }
    return [*map(_hint, sorted(modules)), *(_missing_folders() if modules else ())]


def _hint(module: Path) -> str:
    elf, name = elf_file(module), module_name(module)
    if elf.debug.has_dwarf:
        return (
            f"part of {name} has no source lines: build every object and static library in it "
            "with -g, and do not strip them"
        )
    build = f"build id {elf.build_id}" if elf.build_id else "no build id"
    lack = f"{name} ({build}) has no {'source lines' if elf.debug.has_all_symbols else 'names'}"
    if package := _package_advice(module):
        return f"{lack}: {package}"
    if elf.debug is elf and (others := elf.debug_candidates()):
        return f"{lack}: {others[0]} is not the debug file of this build"
    return (
        f"{lack}: build it with -g and do not strip it, or put its debug file in a folder "
        f"that {FOLDERS_VARIABLE} lists"
    )


def _missing_folders() -> Iterator[str]:
    for folder in named_folders():
        if not os.access(f"{folder}/", os.X_OK):
            yield f"{FOLDERS_VARIABLE} lists {folder}, which is not a folder that can be read"


def _package_advice(module: Path) -> str | None:
    # dpkg knows a file in a merged /usr only by the path that its package gave.
    paths = dict.fromkeys((str(module), str(module).removeprefix("/usr")))
    for line in _answer("dpkg-query", "--search", *paths).stdout.splitlines():
        owner, _, path = line.partition(": ")
        if path in paths and not owner.startswith(("diversion ", "local diversion ")):
            package = owner.partition(",")[0].partition(":")[0]
            if package in _OWN_DEBUG_PACKAGES:
                return f"install {_OWN_DEBUG_PACKAGES[package]}"
            return f"install {package}-dbgsym, from debian-debug or Ubuntu's ddebs"
    rpm = _answer("rpm", "--query", "--queryformat", "%{NAME}\n", "--file", str(module))
    if rpm.status == 0 and (names := rpm.stdout.split()):
        return f"run `dnf debuginfo-install {names[0]}`"
    return None


def _answer(*command: str) -> process.Finished:
    with suppress(Inconclusive):
        return process.run(command, timeout=_QUERY_SECONDS)
    return process.Finished(1, "", "")
