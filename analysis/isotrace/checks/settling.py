"""Settling suspected findings with the solver: by a witness that is run, or by a proof."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from isotrace.checks import set_aside
from isotrace.checks.evidence import SpotEvidence
from isotrace.checks.examination import Examined
from isotrace.checks.native_tools import Spot
from isotrace.checks.replay import Replay, SecretPage
from isotrace.checks.terms import Formulas
from isotrace.host.errors import Inconclusive
from isotrace.model.observers import OBSERVERS
from isotrace.model.options import CheckOptions
from isotrace.solver.asking import answers_to
from isotrace.solver.messages import Answer, Obstacle, Problem, Question

# In instructions, so that the work repeats exactly.
_REPLAY_BUDGET, _COST_OF_A_REPLAY = 50_000_000, 1_000_000

_OBSTACLES: dict[Obstacle, str] = {
    "steps": "the solver ran out of steps (see --solver-steps)",
    "size": "its formula is too large for the solver's steps (see --solver-steps)",
    "unknown": "it depends on a value that has no formula, such as the result of a divide, of "
    "a lookup at a secret address, or of code that was not followed",
    "path": "the solver found no secret that gets there and changes it, and no proof either",
}
_TOO_MANY_RUNS = "it lies on more paths than the solver's budget covers"
_NOT_SHOWN = "the solver's secret was run, and did not show a difference there"
_NOT_RUN = "the solver has found a secret that may show it, but no further secrets are to be run"


class Case(NamedTuple):
    """What was examined for one scenario, or for a built program."""

    found: Examined
    secret_bits: bytes
    replay_again: Callable[[bytes, Replay, Sequence[SpotEvidence]], Formulas]
    try_secret: Callable[[bytes, bytes], None]  # beside one that taint has followed
    try_change: Callable[[bytes, bytes], None]  # of the marked bytes, likewise


@dataclass
class _Progress:
    case: Case
    replay_count: int = 0  # those that have had their turn
    proofs: dict[Spot, list[int]] = field(default_factory=dict)  # one observer for each replay
    is_solved: set[Spot] = field(default_factory=set)  # not by algebra alone


class Settlement:
    """Of one variant. Its budgets are shared by all cases."""

    def __init__(self, options: CheckOptions, needless: Collection[Spot]) -> None:
        self._options, self._needless = options, needless
        self._chosen = OBSERVERS.index(options.observer)
        self._steps, self._instructions = options.solver_steps, _REPLAY_BUDGET
        self._all: list[_Progress] = []
        self._open: dict[Spot, str] = {}  # each with the reason
        self.rests_on_stack = False

    def settle(self, cases: Sequence[Case]) -> None:
        """A witness may add replays, which then get their turn."""
        self._all += (new := [*map(_Progress, cases)])
        try:
            for progress in new:
                found = progress.case.found
                while progress.replay_count < len(found.replays) and found.is_repeatable:
                    self._take_turn(progress)
                    progress.replay_count += 1
        finally:
            for progress in self._all:
                self._conclude(progress)

    def _is_confirmed(self, spot: Spot) -> bool:
        everywhere = (p.case.found.evidence.spots.get(spot) for p in self._all)
        return any(one and one.measured_observers > self._chosen for one in everywhere)

    def _suspects(self, found: Examined, position: int) -> Iterator[SpotEvidence]:
        """Those that taint shows to the chosen observer in that replay. Memcheck ran the first."""
        leaks = found.replays[position].report.leaks
        seen = {leak.spot for leak in leaks if leak.observers > self._chosen}
        for spot, evidence in found.evidence.spots.items():
            is_memchecks = not (position or evidence.replay_observers)
            if spot in seen or (is_memchecks and evidence.memcheck_observers > self._chosen):
                yield evidence

    def _take_turn(self, progress: _Progress) -> None:
        case, position = progress.case, progress.replay_count
        replay, secret = case.found.replays[position], case.found.replayed[position]
        suspects = [
            evidence
            for evidence in self._suspects(case.found, position)
            if (spot := evidence.spot).kind != "cmov"
            and not (spot in self._open or spot in self._needless or self._is_confirmed(spot))
        ]
        if not suspects:
            return
        try:
            if position and self._instructions <= 0:
                raise Inconclusive(_TOO_MANY_RUNS)
            self._instructions -= replay.report.instructions + _COST_OF_A_REPLAY
            formulas = case.replay_again(secret, replay, suspects)
        except Inconclusive as error:
            self._open |= {evidence.spot: str(error) for evidence in suspects}
            return
        for evidence, answer in zip(suspects, self._ask(case, formulas, suspects), strict=True):
            spot, doubt = evidence.spot, formulas.doubt_about(evidence)
            if answer.hidden_from is not None and not doubt:
                self._note_proof(progress, replay, formulas, evidence, answer)
            elif answer.secret_flips or answer.marked_flips:
                self._open[spot] = self._run_witness(case, secret, spot, answer)
            else:
                self._open[spot] = doubt or answer.failure or _OBSTACLES[answer.obstacle]

    def _ask(
        self, case: Case, formulas: Formulas, suspects: Sequence[SpotEvidence]
    ) -> list[Answer]:
        """Where algebra has left nothing to see, the solver is not asked."""
        questions = []
        for evidence in suspects:
            is_whole = formulas.has_every_sight(evidence) and not evidence.measured_observers
            is_address = evidence.spot.kind == "address"
            proofs = [0] * is_whole + [self._chosen] * (is_address or not is_whole)
            proofs = [] if formulas.doubt_about(evidence) else sorted(set(proofs))
            sights, must_be_fixed = formulas.sights_at(evidence), formulas.stores_anywhere(evidence)
            questions.append(Question(sights, self._chosen, proofs, must_be_fixed))
        asked = [question for question in questions if question.sights]
        problem = Problem(*formulas.graph, case.secret_bits.hex(), asked, self._steps)
        answers = answers_to(problem, self._options.timeout)
        self._steps = max(self._steps - sum(answer.steps for answer in answers), 0)
        return [
            answers.pop(0) if one.sights else Answer(hidden_from=min(one.proofs, default=None))
            for one in questions
        ]

    def _note_proof(
        self,
        progress: _Progress,
        replay: Replay,
        formulas: Formulas,
        evidence: SpotEvidence,
        answer: Answer,
    ) -> None:
        assert answer.hidden_from is not None
        progress.proofs.setdefault(evidence.spot, []).append(answer.hidden_from)
        self.rests_on_stack |= answer.rests_on_stack or formulas.masks_stack_offset
        formulas.add_doubts_to(replay)
        if answer.steps:
            progress.is_solved.add(evidence.spot)
        if answer.hidden_from:  # whether it stays within a line depends on where its object lies
            pages = formulas.pages_at(evidence)
            replay.secret_pages.extend(SecretPage(*page, 1 << answer.hidden_from) for page in pages)

    def _run_witness(self, case: Case, secret: bytes, spot: Spot, answer: Answer) -> str:
        """Returns why the finding is open, in case it still is."""
        options = self._options
        if not (options.varies_marked and options.generated_secrets):
            return _NOT_RUN
        if self._is_confirmed(spot):
            return _NOT_SHOWN
        if answer.secret_flips:
            case.try_secret(secret, _flipped(secret, answer.secret_flips))
        else:
            size = 1 + max(position for position, _ in answer.marked_flips)
            case.try_change(secret, _flipped(bytes(size), answer.marked_flips))
        return _NOT_SHOWN

    def _conclude(self, progress: _Progress) -> None:
        found = progress.case.found
        is_complete = progress.replay_count == len(found.replays)
        for spot, evidence in found.evidence.spots.items():
            evidence.hidden_from, evidence.reason = None, self._open.get(spot, "")
            is_proved = is_complete and spot in progress.proofs and spot not in self._open
            if is_proved and not self._is_confirmed(spot):
                leaks = (k for one in found.replays for k in one.report.leaks if k.spot == spot)
                unasked = (k.observers for k in leaks if k.observers <= self._chosen)
                reach = [*progress.proofs[spot], *unasked, evidence.measured_observers]
                evidence.hidden_from = max(reach)
                evidence.reason = set_aside.proof_text(
                    evidence.hidden_from, spot in progress.is_solved
                )


def _flipped(original: bytes, flips: Sequence[Sequence[int]]) -> bytes:
    changed = bytearray(original)
    for position, bits in flips:
        changed[position] ^= bits
    return bytes(changed)
