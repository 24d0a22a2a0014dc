"""The further replays that explain the spots of one program under one engine."""

from collections.abc import Hashable, Sequence, Set
from functools import reduce
from operator import or_

from isotrace.binary.symbols import resolve_frames
from isotrace.checks.explain.budget import ORIGINS, TRIAL, Budget
from isotrace.checks.explain.explanation import Explanation, Followed, Runs
from isotrace.checks.explain.grouping import groups_of
from isotrace.checks.explain.origins import Origins, leaks_of, read_origins
from isotrace.checks.explain.trials import tried
from isotrace.checks.explain.widening import inputs_for_any_secret
from isotrace.checks.native_tools import Spot
from isotrace.checks.replay import Replay
from isotrace.host.errors import IsotraceError
from isotrace.host.wording import grouped, unique
from isotrace.model.explanation import joined
from isotrace.sites.table import Sites

_MOST_RUNS, _MOST_OTHER_TRACES = 16, 2
_NOT_AFFORDED = "a run that reaches it was not replayed again, to keep the check short"


class Study:
    def __init__(
        self, explanation: Explanation, runs: Runs, sites: Sites, spots: Set[Spot]
    ) -> None:
        """Fills `explanation`."""
        self._runs, self._others = [*runs.followed], runs.others
        self._sites, self._spots = sites, spots
        self._counts = [self._counts_in(run.replay) for run in self._runs]
        self._budget = Budget(runs.cost, max(run.replay.report.instructions for run in self._runs))
        self._origins: dict[int, Origins] = {}  # by the run's number
        self._explanation = explanation

    def run(self) -> None:
        """Even a fault of ours must leave the verdict standing."""
        try:
            self._study()
        except Exception as error:
            self._explanation.inputs.clear()
            self._explanation.cut_short = dict.fromkeys(self._spots, f"internal error: {error!r}")

    def _study(self) -> None:
        explanation, failure = self._explanation, _NOT_AFFORDED
        try:
            self._follow_origins()
        except IsotraceError as error:
            failure, self._budget.left = f"the replay that explains it failed: {error}", 0
        explanation.everything = joined(
            explanation.everything, *(found.everything for found in self._origins.values())
        )
        unfollowed = (*self._worthwhile_runs(), *self._other_courses())
        left_out = {spot for number in unfollowed for spot in self._counts[number]}
        for spot in unique(spot for counts in self._counts for spot in counts):
            self._combine_runs(spot)
            if spot in left_out and explanation.inputs.pop(spot, None) != explanation.everything:
                explanation.cut_short[spot] = failure
        met = grouped(unique(item for counts in self._counts for item in counts.items()))
        unsteady = {spot for spot, counts in met.items() if len(counts) > 1}
        groups = groups_of(explanation.origins, self._lines(), unsteady)
        groups.sort(key=lambda group: -len(group.spots))
        explanation.groups = [
            tried(group, self._runs_covering(group.spots), self._spots, self._sites, self._budget)
            for group in groups
        ]

    def _counts_in(self, replay: Replay) -> dict[Spot, int]:
        counts: dict[Spot, int] = {}
        for spot, leak in leaks_of(replay):
            if spot in self._spots:
                counts[spot] = counts.get(spot, 0) + leak.count
        return counts

    def _worthwhile_runs(self) -> list[int]:
        """Those that may bring a spot other bytes than the runs so far: they have new spots, meet
        one more often, or have other code or public values. The most promising come first."""
        most: dict[Spot, int] = {}
        for number in self._origins:
            most |= {s: n for s, n in self._counts[number].items() if n > most.get(s, 0)}
        done = [self._runs[number] for number in self._origins]
        sites = set().union(*(run.replay.report.sites for run in done))
        gains = {
            number: (
                len(counts.keys() - most),
                sum(count > most.get(spot, 0) for spot, count in counts.items()),
                len(run.replay.report.sites - sites),
                all(run.scenario != other.scenario for other in done),
            )
            for number, (run, counts) in enumerate(zip(self._runs, self._counts, strict=True))
            if counts
        }
        return sorted((n for n in gains if any(gains[n])), key=gains.__getitem__, reverse=True)

    def _follow_origins(self) -> None:
        """The first run is followed whatever it costs, since it also lists the inputs."""
        self._follow(next(iter(self._worthwhile_runs()), 0))
        while len(self._origins) < _MOST_RUNS and (waiting := self._worthwhile_runs()):
            if self._budget.left < ORIGINS + TRIAL:
                return
            self._follow(waiting[0])
        if any(spot.kind == "branch" for spot in self._spots):
            self._follow_other_traces()
        self._follow_other_courses()

    def _follow_other_traces(self) -> None:
        """They run no new code, but a loop that goes on for longer may read further bytes."""
        for again in self._others[:_MOST_OTHER_TRACES]:
            if self._budget.left < ORIGINS + 2 * TRIAL:
                return
            self._budget.left -= ORIGINS
            replay = again("--origins")
            self._origins[len(self._runs)] = read_origins(replay, self._sites)
            self._runs.append(Followed(replay, again))
            self._counts.append(self._counts_in(replay))

    def _follow_other_courses(self) -> None:
        """A run that skips code, or repeats it less often, may leave a spot an older value. Half of
        the budget is kept for trials."""
        kept = max(self._budget.left / 2, 2 * TRIAL)
        while len(self._origins) < _MOST_RUNS and self._budget.left >= ORIGINS + kept:
            if not (waiting := self._other_courses()):
                return
            self._follow(waiting[0])

    def _other_courses(self) -> list[int]:
        """The runs that differ from all that were followed, the farthest first."""
        done = [self._runs[number].replay.report for number in self._origins]
        reports = {n: run.replay.report for n, run in enumerate(self._runs) if self._counts[n]}
        distances = {
            number: min(
                (len(report.sites ^ one.sites), abs(report.instructions - one.instructions))
                for one in done
            )
            for number, report in reports.items()
            if done
        }
        return sorted(
            (n for n in distances if any(distances[n])), key=distances.__getitem__, reverse=True
        )

    def _follow(self, number: int) -> None:
        self._budget.left -= ORIGINS
        self._origins[number] = read_origins(self._runs[number].again("--origins"), self._sites)

    def _combine_runs(self, spot: Spot) -> None:
        explanation = self._explanation
        having = [found for found in self._origins.values() if spot in found.by_spot]
        if not having:
            return
        origins = [found.by_spot[spot] for found in having]
        explanation.origins[spot] = reduce(or_, origins)
        explanation.inputs[spot] = inputs_for_any_secret(spot, origins, explanation.everything)
        if reason := next(filter(None, (found.cut_short for found in having)), None):
            explanation.cut_short[spot] = reason

    def _lines(self) -> dict[Spot, Hashable]:
        """Without line information, a whole function is one line."""
        spots = self._explanation.origins
        frames = resolve_frames(spot.location for spot in spots)
        return {
            spot: (spot.own_caller, spot.location.module, spot.location.function())
            if not frames[spot.location][0].line
            else (spot.own_caller, *((f.file, f.line) for f in frames[spot.location]))
            for spot in spots
        }

    def _runs_covering(self, spots: Sequence[Spot]) -> list[Followed]:
        firsts = (next(n for n, o in self._origins.items() if spot in o.by_spot) for spot in spots)
        return [self._runs[number] for number in unique(firsts)]
