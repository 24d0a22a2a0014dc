"""Telling work that the compiler deleted from work that a public branch skipped."""

from collections import defaultdict
from collections.abc import Set
from pathlib import Path

from isotrace.arch import architecture_of
from isotrace.arch.machine_code import code_at, instruction_at
from isotrace.arch.protocol import Control
from isotrace.binary.modules import Location, elf_file

_MAX_STATES = 2_000


def loops_past_secret(program: Path, executed: Set[int]) -> bool:
    """Whether a loop that ran holds a load through isotrace_run's argument, as in
    `for (...) if (public && secret[i])`. A target that returned early has no such loop."""
    successors, loads = _explore(program)
    for load in loads:
        after = _reachable(successors, load)
        if load in after and any(load in _reachable(successors, at) for at in after & executed):
            return True
    return False


def _explore(program: Path) -> tuple[dict[int, set[int]], set[int]]:
    """Follows the pointer only through registers, so it errs towards finding no load."""
    architecture, entry = architecture_of(program), elf_file(program).symbol_named("isotrace_run")
    pending = [(entry.start, frozenset({architecture.first_argument}))] if entry else []
    seen: set[tuple[int, frozenset[int]]] = set()
    successors: dict[int, set[int]] = defaultdict(set)
    loads = set()
    while pending and len(seen) < _MAX_STATES:
        address, pointers = state = pending.pop()
        if state in seen or not pointers:
            continue
        seen.add(state)
        at = Location(program, address)
        instruction, use = instruction_at(at), architecture.register_use(code_at(at), address)
        if pointers & use.loads_through:
            loads.add(address)
        derives = use.keeps_pointers and pointers & use.read
        pointers = pointers.union(use.written) if derives else pointers.difference(use.written)
        following = [(instruction.target, pointers)] * bool(instruction.target)
        if instruction.control == Control.CALL:
            following.append((instruction.end, pointers & architecture.callee_saved))
        elif instruction.control in (Control.NEXT, Control.BRANCH):
            following.append((instruction.end, pointers))
        successors[address] |= {next_address for next_address, _ in following}
        pending += following
    return successors, loads


def _reachable(successors: dict[int, set[int]], start: int) -> set[int]:
    reached: set[int] = set()
    frontier = successors[start]
    while frontier:
        reached |= frontier
        frontier = {after for address in frontier for after in successors[address]} - reached
    return reached
