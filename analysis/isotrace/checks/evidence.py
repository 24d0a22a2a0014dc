"""What the methods saw at each spot, and what that amounts to."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from isotrace.binary.modules import Location
from isotrace.checks.native_tools import ComparedValues, Leak, Reached, Spot
from isotrace.checks.set_aside import counted_observers
from isotrace.model.observers import OBSERVERS


class Difference(NamedTuple):
    """A secret whose trace differs from the reference's at a spot."""

    secret: bytes
    observers: int
    observers_in_lockstep: int
    callers: tuple[Location, ...]
    contexts: tuple[Reached, ...] = ()


class Witness(NamedTuple):
    reference: bytes
    other: bytes
    observers: int
    callers: tuple[Location, ...]  # where the two runs first differ at the spot
    # If there is a change, the pair are marked bytes, and both runs had this secret.
    change: bytes = b""
    secret: bytes = b""

    @property
    def differing_bytes(self) -> list[int]:
        pairs = zip(self.reference, self.other, strict=True)
        return [at for at, (a, b) in enumerate(pairs) if a != b]

    @property
    def rank(self) -> tuple[int, bool, int]:
        """The least is the best. The driver's secrets go first, since they can be timed too."""
        return -self.observers, bool(self.change), len(self.differing_bytes)


@dataclass
class SpotEvidence:
    """Observers are counted from the finest: 2 is byte and bank."""

    spot: Spot
    code: bytes
    callers: tuple[Location, ...]
    reference: bytes
    public: bytes
    environment: tuple[tuple[str, str], ...] = ()  # of these runs, beyond what the user gave
    executions: int = 0
    replay_observers: int = 0
    memcheck_reports: bool = False
    memcheck_stacks: set[tuple[Location, ...]] = field(default_factory=set)  # of callers
    comparisons: dict[ComparedValues, bytes] = field(default_factory=dict)  # with the secret used
    differences: list[Difference] = field(default_factory=list)
    changes: list[Witness] = field(default_factory=list)  # that have another reference
    contexts: set[Reached] = field(default_factory=set)  # every one in which taint came here
    hidden_from: int | None = None  # by a proof: this observer, and so every coarser one
    reason: str = ""  # for that, or for why the solver has left it open

    def observers_of(self, difference: Difference) -> int:
        reach = self.replay_observers or len(OBSERVERS) * self.memcheck_reports
        return counted_observers(difference.observers, difference.observers_in_lockstep, reach)

    @property
    def compared_observers(self) -> int:
        return max(map(self.observers_of, self.differences), default=0)

    @property
    def changed_observers(self) -> int:
        return max((witness.observers for witness in self.changes), default=0)

    @property
    def measured_observers(self) -> int:
        return max(self.compared_observers, self.changed_observers)

    @property
    def memcheck_observers(self) -> int:
        """Memcheck gives no address bits."""
        reach = self.replay_observers or self.compared_observers or len(OBSERVERS)
        return reach * self.memcheck_reports

    @property
    def tainted_observers(self) -> int:
        return max(self.replay_observers, self.memcheck_observers)

    def observers_by_method(self, methods: Collection[str]) -> dict[str, int]:
        """`methods` are those that the user asked for."""
        trace = "trace" in methods
        most = len(OBSERVERS) if self.hidden_from is None else self.hidden_from
        most *= "taint" in methods
        return {
            "trace": max(self.compared_observers * trace, self.changed_observers),
            "replay": min(self.replay_observers, most),
            "memcheck": min(self.memcheck_observers, most),
        }

    @property
    def telling_callers(self) -> tuple[Location, ...]:
        """A helper is called from many places; the one that showed a difference says most."""
        witness = self.witness()
        tells_all = witness and witness.observers >= self.tainted_observers
        return witness.callers if witness and tells_all else self.callers

    def witness(self) -> Witness | None:
        """The pair that the coarsest observer can tell apart, with the fewest differing bytes."""
        best = self.compared_observers
        witnesses = (
            Witness(self.reference, difference.secret, best, difference.callers)
            for difference in self.differences
            if best and self.observers_of(difference) == best
        )
        return min([*witnesses, *self.changes], key=lambda witness: witness.rank, default=None)

    def would_prefer(self, witness: Witness) -> bool:
        known = self.witness()
        return witness.observers > 0 and (known is None or witness.rank < known.rank)


class Evidence:
    """Of one scenario."""

    def __init__(self, reference: bytes, public: bytes) -> None:
        self._reference, self._public = reference, public
        self.spots: dict[Spot, SpotEvidence] = {}

    def at(self, spot: Spot, code: bytes, callers: tuple[Location, ...]) -> SpotEvidence:
        if spot not in self.spots:
            self.spots[spot] = SpotEvidence(spot, code, callers, self._reference, self._public)
        return self.spots[spot]

    def add_taint(self, secret: bytes, leaks: Iterable[Leak]) -> None:
        totals: Counter[Spot] = Counter()  # one instruction may be several sites
        for leak in leaks:
            totals[leak.spot] += leak.count
            evidence = self.at(leak.spot, leak.code, leak.callers)
            if leak.observers > evidence.replay_observers:
                evidence.replay_observers, evidence.callers = leak.observers, leak.callers
            evidence.contexts.update(leak.contexts)
            evidence.executions = max(evidence.executions, totals[leak.spot])
            for comparison in leak.comparisons:
                evidence.comparisons.setdefault(comparison, secret)

    def add_differences(self, secret: bytes, leaks: Iterable[Leak]) -> None:
        for leak in leaks:
            difference = Difference(
                secret, leak.observers, leak.observers_in_lockstep, leak.callers, leak.contexts
            )
            self.at(leak.spot, leak.code, leak.callers).differences.append(difference)

    def forget_differences(self) -> None:
        for evidence in self.spots.values():
            evidence.differences.clear()
            evidence.changes.clear()
