"""Memcheck's reports, set against what the recorder saw."""

from collections.abc import Callable

from isotrace.binary.modules import Location
from isotrace.checks import set_aside
from isotrace.checks.evidence import Evidence
from isotrace.checks.memcheck import MemcheckError, Reported
from isotrace.checks.native_tools import Reached, Spot
from isotrace.checks.replay import Replay
from isotrace.checks.set_aside import Ruling
from isotrace.engines.channel import Run
from isotrace.engines.recorder import Recorder
from isotrace.host.errors import Inconclusive
from isotrace.model.limits import Limit, LimitCode
from isotrace.model.observers import OBSERVERS


class MemcheckMerge:
    """Memcheck can add findings to the replay's, but never takes one away."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self.run: Run | None = None  # None if Memcheck could not run
        self.limits: list[Limit] = []

    def ask(
        self,
        memcheck: Callable[[], Reported],
        trace_origins: Callable[[], list[MemcheckError]],
        replay: Replay,
        evidence: Evidence,
    ) -> None:
        """`trace_origins` runs Memcheck again, to tell where each error comes from."""
        try:
            run, errors = memcheck()
            news, elsewhere = self._sort_out(errors, replay, evidence)
            traced = trace_origins() if news or elsewhere else []
        except Inconclusive as error:
            text = f"Memcheck could not run, so taint is by replay alone: {error}"
            self.limits.append(Limit(LimitCode.MEMCHECK_FAILED, text))
            return
        self.run, regardless = run, set_aside.uninitialised_places(traced)
        for new, kind, code in news:
            if new.location not in regardless:
                callers = self._within_target(new.callers)
                here = evidence.at(Spot(new.location, kind, None), code, callers)
                here.memcheck_reports = True
                here.contexts.add(Reached(callers, len(OBSERVERS)))
        self.limits += set_aside.memcheck_limits(
            [new.location for new, _, _ in news if new.location in regardless],
            [location for location in elsewhere if location not in regardless],
        )

    def _sort_out(
        self, errors: list[MemcheckError], replay: Replay, evidence: Evidence
    ) -> tuple[list[tuple[MemcheckError, str, bytes]], list[Location]]:
        """Returns the news, each with its kind and instruction, and where other code ran."""
        known = self._recorder.sites.known
        ran = {known[site].location: known[site].decoded for site in replay.report.sites}
        news, elsewhere, declassified = [], [], []
        for error in errors:
            decoded = ran.get(error.location)
            ruling = set_aside.rule_on(error, decoded.kinds if decoded else None, replay)
            if ruling is Ruling.OTHER_CODE:
                elsewhere.append(error.location)
            if decoded is None:
                continue
            kinds = [kind for kind in error.kinds if kind in decoded.kinds]
            here = [e for e in evidence.spots.values() if e.spot.location == error.location]
            known_here = [e for e in here if e.spot.kind in kinds]
            for spot_evidence in known_here:
                spot_evidence.memcheck_reports = True
                spot_evidence.memcheck_stacks.add(error.callers)
            if ruling is Ruling.COUNTS and not known_here:
                news.append((error, kinds[0], decoded.code))
            if ruling is Ruling.DECLASSIFIED and not known_here:
                declassified.append(error.location)
        self.limits += set_aside.unknown_entries_limit(declassified)
        return news, elsewhere

    def _within_target(self, callers: tuple[Location, ...]) -> tuple[Location, ...]:
        own = self._recorder.program.own_functions
        inside = [n for n, c in enumerate(callers, 1) if (f := c.function()) and f.name in own]
        return callers[: max(inside, default=0)]
