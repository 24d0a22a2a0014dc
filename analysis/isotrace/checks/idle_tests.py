"""Tests that mark a secret and never read it, in a program whose other tests do."""

from collections.abc import Sequence
from pathlib import Path

from isotrace import languages
from isotrace.binary.modules import Location, elf_file
from isotrace.checks.native_tools import Leak
from isotrace.checks.statements import Statements


def idle_tests(program: Path, marks: Sequence[Leak]) -> list[str]:
    """`marks` are the remarks of ct_checks/replay/unread.h."""
    chains = [
        ((_before(mark.spot.location), *(context.callers or ())), bool(context.observers))
        for mark in marks
        for context in mark.contexts
    ]
    if all(was_read for _, was_read in chains) or not _may_hold_tests(program):
        return []
    places = Statements().positions({at for chain, _ in chains for at in chain}, are_calls=True)

    def tests(were_read: bool) -> set[str]:
        chosen = (chain for chain, was_read in chains if was_read == were_read)
        return set(languages.tests_in([p.frame for at in c for p in places[at]] for c in chosen))

    return sorted(tests(were_read=False) - tests(were_read=True))


def _before(location: Location) -> Location:
    """What follows a request may already belong to the function that a test is inlined in."""
    return location._replace(offset=location.offset - 1)


def _may_hold_tests(program: Path) -> bool:
    elf = elf_file(program)
    return elf.holds_go or any(name.startswith("rustc ") for name in elf.compilers)
