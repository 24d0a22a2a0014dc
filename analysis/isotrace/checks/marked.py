"""Witnesses among the marked bytes: keys that a target classifies, or that a program marks."""

from collections.abc import Callable, Collection, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import TypeVar

from isotrace.checks import set_aside
from isotrace.checks.evidence import SpotEvidence, Witness
from isotrace.checks.examination import Examined
from isotrace.checks.native_tools import Leak, Spot
from isotrace.checks.seeded_changes import seeded_changes
from isotrace.checks.traces import Nondeterminism, diff_recordings
from isotrace.engines.changes import ChangedRuns, Recorded
from isotrace.engines.recorder import Recorder
from isotrace.engines.session import Input
from isotrace.host.errors import Inconclusive, UsageError
from isotrace.model.observers import OBSERVERS
from isotrace.model.options import CheckOptions
from isotrace.model.secrets import MAX_SECRET_SIZE

Given = TypeVar("Given")

_WHOLE_WITNESS = 4096  # beyond so many marked bytes, a witness ends where its change does
# In instructions, so that the work repeats exactly.
_ALLOWANCE, _COST_OF_A_FORK, _COST_OF_A_PROCESS = 30_000_000, 300_000, 12_000_000
_LEAST_RUNS = 6  # which take about as long as a replay, Memcheck and the explanation
_WIDENING_CHANGES = 2  # tried even for a confirmed finding, if taint reaches coarser observers


@dataclass(frozen=True)
class _Trial:
    change: bytes
    recorded: Recorded
    leaks: list[Leak]


class MarkedBytes:
    """Of one run that taint has followed: that of `given`, or of a built program if it is None.
    Nothing runs before the first change. Close it."""

    def __init__(self, recorder: Recorder, found: Examined, given: Input | None = None) -> None:
        self._recorder, self._found = recorder, found
        self._secret = given.secret if given else b""
        replay = found.replays[found.replayed.index(self._secret)]
        self.size = replay.run.marked
        self._runs = ChangedRuns(recorder, given, replay.run)
        running = (replay.report.instructions + _COST_OF_A_FORK) * recorder.engine.slowdown
        self.cost_of_a_run = running + _COST_OF_A_PROCESS * self._runs.needs_new_processes
        self.spent = 0  # instructions
        self._reference: Recorded | None = None
        self._trials: dict[bytes, _Trial | None] = {}
        self._is_hopeless = not found.is_repeatable

    def try_change(self, change: bytes) -> None:
        """Adds witnesses to the spots that taint has reached. A run that fails proves nothing."""
        if trial := self._tried(change):
            self._accept(trial)

    def search(self, spots: Collection[Spot], options: CheckOptions, budget: int) -> None:
        """Tries seeded changes for these spots. Only the repeats that a witness needs may exceed
        the budget."""
        chosen = OBSERVERS.index(options.observer)
        wanted = [e for spot, e in self._found.evidence.spots.items() if spot in spots]

        def can_afford(runs: int) -> bool:
            return not self._is_hopeless and self.spent + runs * self.cost_of_a_run <= budget

        if not (wanted and can_afford(2) and (reference := self._recorded_reference())):
            return
        for number, change in enumerate(seeded_changes(reference.parts, options.seed)):
            short = [e for e in wanted if e.measured_observers < e.tainted_observers]
            if number >= _WIDENING_CHANGES:
                short = [e for e in short if e.measured_observers <= chosen]
            if not (short and can_afford(1)):
                break
            self.try_change(change)
        for evidence in wanted:
            self._narrow(evidence, can_afford)

    def show(self, change: bytes, observer: str) -> None:
        """As try_change, but raises Inconclusive unless the outcome is a witness or equality."""
        if not self.size:
            raise UsageError("--change needs a target that classifies bytes, or a built program")
        if len(change) > self.size:
            raise UsageError(f"--change: {len(change)} bytes given, but {self.size} are marked")
        self._reference = self._run(self._runs.record_reference, self._span(change))
        trial = self._compared(change, self._reference)
        if any(change) and trial.recorded.marked == self._reference.marked:
            raise Inconclusive("the change reaches only public bits or shared memory")
        self._accept(trial)
        if self._is_hopeless:
            raise Nondeterminism(None)
        chosen, spots = OBSERVERS.index(observer), self._found.evidence.spots.values()
        is_shown = any(evidence.changed_observers > chosen for evidence in spots)
        if not is_shown and any(leak.observers > chosen for leak in trial.leaks):
            raise Inconclusive(
                "the traces differ, but only where taint does not reach or where declassified "
                "values may be the cause"
            )

    def close(self) -> None:
        self._runs.close()

    def _run(self, record: Callable[[Given], Recorded], given: Given) -> Recorded:
        self.spent += self.cost_of_a_run
        return record(given)

    def _span(self, change: bytes) -> int:
        return min(self.size, max(MAX_SECRET_SIZE, len(change)))

    def _recorded_reference(self, change: bytes = b"") -> Recorded | None:
        if not self.size or self._is_hopeless:
            return None
        if self._reference is None or len(self._reference.marked) < min(len(change), self.size):
            try:
                self._reference = self._run(self._runs.record_reference, self._span(change))
            except Inconclusive:
                self._is_hopeless = True
                return None
        return self._reference

    def _tried(self, change: bytes) -> _Trial | None:
        change = change[: self.size].rstrip(b"\0")
        if not change or not (reference := self._recorded_reference(change)):
            return None
        if change not in self._trials:
            self._trials[change] = None
            with suppress(Inconclusive):
                self._trials[change] = self._compared(change, reference)
        return self._trials[change]

    def _compared(self, change: bytes, reference: Recorded) -> _Trial:
        padded = change.ljust(min(self.size, _WHOLE_WITNESS), b"\0")
        recorded = self._run(self._runs.record, padded)
        return _Trial(change, recorded, self._leaks_of(recorded, reference))

    def _leaks_of(self, recorded: Recorded, reference: Recorded) -> list[Leak]:
        """Of the latest recording."""
        if recorded.run.hash == reference.run.hash:
            return []
        runs, recorder = self._runs, self._recorder
        tasks = recorded.run.tasks | reference.run.tasks
        return diff_recordings(recorder, runs.reference_file, runs.other_file, tasks).leaks

    def _witnesses(self, trial: _Trial) -> dict[Spot, Witness]:
        """Those that say more than the spots' own, by the trial alone."""
        assert self._reference
        before, after = self._reference.marked, trial.recorded.marked
        before, after = before[: len(after)], after[: len(before)]
        witnesses = {}
        for leak in trial.leaks if before != after else ():
            if evidence := self._found.evidence.spots.get(leak.spot):
                reach = evidence.tainted_observers
                observers = set_aside.counted_for_change(leak, reach, self._found.replays)
                witness = Witness(
                    before, after, observers, leak.callers, trial.change, self._secret
                )
                if evidence.would_prefer(witness):
                    witnesses[leak.spot] = witness
        return witnesses

    def _accept(self, trial: _Trial) -> None:
        spots = self._found.evidence.spots
        witnesses = self._despite_declassified(trial, self._witnesses(trial))
        better = {spot: one for spot, one in witnesses.items() if spots[spot].would_prefer(one)}
        if better and self._repeats(trial):
            for spot, witness in better.items():
                spots[spot].changes.append(witness)

    def _despite_declassified(
        self, trial: _Trial, witnesses: dict[Spot, Witness]
    ) -> dict[Spot, Witness]:
        """What differs only after other values were declassified must differ without them too."""
        assert self._reference
        in_lockstep = {leak.spot: leak.observers_in_lockstep for leak in trial.leaks}
        if trial.recorded.run.declassified == self._reference.run.declassified or all(
            witness.observers <= in_lockstep[spot] for spot, witness in witnesses.items()
        ):
            return witnesses
        controlled: dict[Spot, int] = {}
        with suppress(Inconclusive):
            control = self._run(self._runs.record_control, trial.recorded.marked)
            controlled = {k.spot: k.observers for k in self._leaks_of(control, self._reference)}
        return {
            spot: witness._replace(
                observers=set_aside.counted_after_control(
                    witness.observers, in_lockstep[spot], controlled.get(spot, 0)
                )
            )
            for spot, witness in witnesses.items()
        }

    def _repeats(self, trial: _Trial) -> bool:
        """Whether both runs give their traces again. If not, no earlier witness is believed.
        The changed run goes first, so that a target that alternates is noticed."""
        assert self._reference
        try:
            for change, earlier in ((trial.change, trial.recorded), (b"", self._reference)):
                if self._run(self._runs.record, change).run.hash != earlier.run.hash:
                    raise Nondeterminism(None)
        except Inconclusive:
            self._is_hopeless = True
            for evidence in self._found.evidence.spots.values():
                evidence.changes.clear()
        return not self._is_hopeless

    def _narrow(self, evidence: SpotEvidence, can_afford: Callable[[int], bool]) -> None:
        """Halves the change for as long as one half shows as much."""
        witness, narrowest = evidence.witness(), None
        change = witness.change if witness else b""
        while len(places := [at for at, byte in enumerate(change) if byte]) > 1:
            middle = places[len(places) // 2]
            halves = change[:middle].rstrip(b"\0"), bytes(middle) + change[middle:]
            trials = (self._tried(h) for h in halves if h in self._trials or can_afford(3))
            half = next((t for t in trials if t and evidence.spot in self._witnesses(t)), None)
            if half is None:
                break
            narrowest, change = half, half.change
        if narrowest and can_afford(2):
            self._accept(narrowest)


def try_change(recorder: Recorder, found: Examined, given: Input | None, change: bytes) -> None:
    with closing(MarkedBytes(recorder, found, given)) as marked:
        marked.try_change(change)


def vary_marked_bytes(
    recorder: Recorder,
    runs: Sequence[tuple[Examined, Input | None]],
    options: CheckOptions,
    settled: Collection[Spot] | None,
) -> None:
    """Seeks witnesses for the findings that have none, or tries the user's change.
    `settled` are the spots that need none; None if no spot does."""
    if options.change is not None:
        for found, given in runs:
            with closing(MarkedBytes(recorder, found, given)) as marked:
                marked.show(options.change, options.observer)
        return
    if settled is None or not options.varies_marked or "taint" not in options.methods:
        return
    chosen, spent = OBSERVERS.index(options.observer), 0
    everywhere = [e for found, _ in runs for e in found.evidence.spots.values()]
    for found, given in runs:
        spots = {
            spot
            for spot, evidence in found.evidence.spots.items()
            if spot.kind != "cmov" and evidence.tainted_observers > chosen and spot not in settled
        } - {evidence.spot for evidence in everywhere if evidence.measured_observers > chosen}
        if spots and found.replays[0].run.marked:
            with closing(MarkedBytes(recorder, found, given)) as marked:
                budget = _ALLOWANCE + _LEAST_RUNS * marked.cost_of_a_run
                marked.search(spots, options, budget - spent)
                spent += marked.spent
