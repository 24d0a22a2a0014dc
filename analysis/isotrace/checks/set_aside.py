"""Every decision to let evidence of a leak go. Each rests on a proof or comes with a limit.

tests/checks/test_set_aside.py plants a real leak beside each.
"""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import replace
from enum import Enum, auto

from isotrace.binary.functions import demangled
from isotrace.binary.go import adjusts_stack_word
from isotrace.binary.modules import Location
from isotrace.checks.memcheck import MemcheckError
from isotrace.checks.native_tools import Leak, Spot, ToolReport
from isotrace.checks.replay import Replay
from isotrace.engines.channel import Run
from isotrace.engines.layout import Tasks
from isotrace.engines.valgrind import MEMCHECK_CPU
from isotrace.host.wording import first_few
from isotrace.model.limits import Limit, LimitCode
from isotrace.model.observers import OBSERVERS

# ---- Differences between two traces ----


def unless_steered(leak: Leak, replays: Iterable[Replay]) -> Leak:
    """Other declassified values excuse a difference only where the replay shows them to flow.
    Anywhere else, until a branch parts the runs, it counts as it would in lockstep."""
    if leak.observers_before_parting > leak.observers_in_lockstep and not is_steered(
        leak.spot, replays
    ):
        return replace(leak, observers_in_lockstep=leak.observers_before_parting)
    return leak


def unless_scheduled_apart(report: ToolReport, first: Run, second: Run) -> ToolReport:
    """Two runs that differ in isotrace_prepare may leave their threads at other places, or at
    other times. They are then never in lockstep."""
    if (
        first.prepare_hash == second.prepare_hash
        or Tasks.FROM_BEFORE not in first.tasks | second.tasks
    ):
        return report
    leaks = [replace(k, observers_in_lockstep=0, observers_before_parting=0) for k in report.leaks]
    return replace(report, leaks=leaks)


def is_steered(spot: Spot, replays: Iterable[Replay]) -> bool:
    return any((spot.location, spot.own_caller) in replay.steered for replay in replays)


def counted_observers(seeing: int, in_lockstep: int, reached_by_taint: int) -> int:
    """In lockstep only the secret can make two runs differ. Once a branch has parted them anything
    can, such as a loop's counter, so only what taint reaches counts."""
    return max(in_lockstep, min(seeing, reached_by_taint))


def counted_for_change(leak: Leak, reached_by_taint: int, replays: Sequence[Replay]) -> int:
    """A change to the marked bytes only confirms what taint found, so letting a difference go
    hides no finding. No recording shows whether an entry declassified in the set-up."""
    seeing = leak.observers
    if is_steered(leak.spot, replays) and any(replay.applied_entries for replay in replays):
        seeing = 0
    return counted_observers(seeing, 0, reached_by_taint)


def counted_after_control(seeing: int, in_lockstep: int, in_control: int) -> int:
    """The control run has the changed bytes and the unchanged run's declassified values."""
    return min(seeing, max(in_lockstep, in_control))


def parted_limit(places: Sequence[Location]) -> Iterator[Limit]:
    """For the differences that counted_observers let go and no declassified value steers."""
    if places:
        yield Limit(
            LimitCode.SET_ASIDE_DIFFERENCE,
            f"after a branch had parted two runs, they also differed in {named(places)}; taint "
            "does not reach those places, so the differences were put down to that branch",
        )


def undecided_difference(place: str) -> str:
    """The same where isotrace_prepare parted the runs too, so that taint proves nothing."""
    return (
        f"two runs differ at {place}, after a declassified value or their threads had parted "
        "them. They had also taken different branches in isotrace_prepare, which may be the "
        "cause: classify what those branches decide, or make isotrace_prepare free of them"
    )


# ---- Proofs: see settling.py ----


def proof_text(hidden_from: int, needed_solver: bool) -> str:
    prover = "the solver has proved that" if needed_solver else "the secret cancels, so"
    seen = f"what the {OBSERVERS[hidden_from]} observer sees" if hidden_from else "what it shows"
    return f"{prover} no secret changes {seen}, in any execution on the paths that ran"


# ---- Remarks of the replay ----


def replay_limits(replays: Sequence[Replay]) -> Iterator[Limit]:
    if any(replay.remarks["heap-key"] for replay in replays):
        yield Limit(
            LimitCode.HEAP_KEY,
            "glibc's free() branches on whether secret bytes equal a key that is random in each "
            "process; that happens once in 2^64 processes, whatever the secret, and is not "
            "reported. Wiping a block before it is freed avoids it",
        )
    if places := [leak.spot.location for replay in replays for leak in replay.remarks["unbounded"]]:
        yield Limit(
            LimitCode.DECLASSIFIED_ADDRESS,
            f"a declassified value or a public bit chooses an address or a length in "
            f"{named(places)}, within bounds that taint cannot tell: only those that the tried "
            "secrets gave were followed",
        )


# ---- Go's runtime ----

STACK_RESIDUE = Limit(
    LimitCode.STACK_RESIDUE,
    "when it moves a stack, Go's runtime branches on whether words that earlier calls left there "
    "point into that stack; some were secret, which is not reported",
)


def is_stack_residue(spot: Spot) -> bool:
    """A pointer that is secret and in use shows where it is followed."""
    return spot.kind == "branch" and adjusts_stack_word(spot.location)


# ---- Memcheck's reports ----


class Ruling(Enum):
    COUNTS = auto()
    REFUTED = auto()
    OTHER_CODE = auto()
    DECLASSIFIED = auto()


def rule_on(error: MemcheckError, kinds: Set[str] | None, replay: Replay) -> Ruling:
    """`kinds` are the leaks that the instruction can cause, or None if no recorder ran it."""
    if kinds is None:
        return Ruling.REFUTED if error.is_in_replacement else Ruling.OTHER_CODE
    # Valgrind emulates some instructions with accesses and jumps that the CPU never makes, and
    # Memcheck takes any ordering of partly secret numbers for secret.
    is_possible = not kinds.isdisjoint(error.kinds) and error.location not in replay.settled
    if not is_possible:
        return Ruling.REFUTED
    # To Memcheck, what [[target.declassify]] makes public stays secret.
    is_steered_there = any(error.location == location for location, _ in replay.steered)
    return Ruling.DECLASSIFIED if replay.applied_entries and is_steered_there else Ruling.COUNTS


def uninitialised_places(traced: Sequence[MemcheckError]) -> set[Location]:
    """Where a run that tracks origins finds fresh memory to be the cause, and nothing else."""
    others = {error.location for error in traced if not error.is_uninitialised}
    return {error.location for error in traced} - others


def unknown_entries_limit(places: Sequence[Location]) -> Iterator[Limit]:
    if places:
        yield Limit(
            LimitCode.MEMCHECK_DECLASSIFIED,
            f"Memcheck does not know [[target.declassify]] and reports {named(places)}, which "
            "declassified values reach; only the replay judged those places",
        )


def memcheck_limits(
    uninitialised: Sequence[Location], elsewhere: Sequence[Location]
) -> Iterator[Limit]:
    if uninitialised:
        yield Limit(
            LimitCode.MEMCHECK_UNINITIALISED,
            f"Memcheck traces its reports in {named(uninitialised)} to uninitialised memory, "
            "not to the secret; only the replay judged those places",
        )
    if elsewhere:
        yield Limit(
            LimitCode.MEMCHECK_OTHER_CODE,
            "Memcheck's own CPU led the target into other code, and it reports the secret "
            f"there ({named(elsewhere)}): check that code with --cpu {MEMCHECK_CPU}",
        )


def named(locations: Iterable[Location]) -> str:
    names = (f.name if (f := p.named_function()) else str(p) for p in locations)
    return first_few(demangled(names), 3)
