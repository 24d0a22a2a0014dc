"""The runs of one target that a comparison needs, recorded in one session."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from isotrace.build.target import Target
from isotrace.engines.scenarios import plan_scenarios
from isotrace.engines.session import Interface, Session
from isotrace.leakage.digests import DigestedTrace
from isotrace.leakage.metadata import Exponent, exponent_of, lanes_of
from isotrace.leakage.profile import profiling_exponents
from isotrace.model.options import CheckOptions
from isotrace.tracefile.record import with_recording
from isotrace.tracefile.recording import Recording


class Wanted(NamedTuple):
    """The runs to record. Streams are long, so one is kept only if its events may be read."""

    # Kept are the first, each observer's first to differ from it, and a repetition that differs.
    compared: Sequence[bytes] = ()
    read: Sequence[bytes] = ()  # all are kept
    digested: Sequence[bytes] = ()  # none is


Choice = Callable[[Interface, Mapping[str, str]], Wanted]
Record = Callable[[Choice], list[DigestedTrace]]  # the traces of one call number their sites alike


@dataclass
class Plan:
    secrets: list[bytes] = field(default_factory=list)  # alike in everything public
    secret_bits: int = 0
    has_other_publics: bool = False
    exponent: Exponent | None = None
    profiling: list[int] = field(default_factory=list)
    victim: int = 0  # the exponent to read back

    def choose(
        self, options: CheckOptions, interface: Interface, metadata: Mapping[str, str]
    ) -> Wanted:
        """The secrets, the first once more, then the profiling exponents and the victim's."""
        scenario, *others = plan_scenarios(interface, options)
        self.secrets = [scenario.reference, *scenario.others]
        self.secret_bits = int.from_bytes(scenario.secret_bits).bit_count()
        self.has_other_publics = bool(others)
        lanes_of(metadata)  # refuses a wrong value before anything is recorded
        self.exponent = exponent_of(metadata, interface.secret_size)
        chosen = []
        if self.exponent:
            self.profiling = profiling_exponents(self.exponent, options.seed)
            self.victim = random.Random(f"victim {options.seed}").getrandbits(self.exponent.bits)
            numbers = [*self.profiling, self.victim]
            chosen = [self.exponent.placed(number, self.secrets[0]) for number in numbers]
        return Wanted([*self.secrets, self.secrets[0]], chosen)


@dataclass(frozen=True)
class Recorded:
    plan: Plan
    tried: list[DigestedTrace]
    repeated: DigestedTrace
    profiling: list[DigestedTrace]
    victim: DigestedTrace | None


def record_wanted(recording: Recording, wanted: Wanted, folder: Path) -> list[DigestedTrace]:
    """In the order of `wanted`."""
    folder.mkdir()
    latest, secrets = folder / "latest", [secret for part in wanted for secret in part]
    read = range(len(wanted.compared), len(wanted.compared) + len(wanted.read))
    traces: list[DigestedTrace] = []
    parted: set[str] = set()  # the observers who have told one from the first
    for number, secret in enumerate(secrets):
        traces.append(trace := DigestedTrace(recording, secret, latest))
        apart = {o for o, seen in trace.digests.whole.items() if seen != traces[0].digests.whole[o]}
        is_telling = number == 0 or apart - parted or (apart and secret == secrets[0])
        if number in read or (number < read.start and is_telling):
            trace.stream.move_to(folder / str(number))
        else:
            trace.stream.path = folder / "not-kept"
        parted |= apart
    latest.unlink(missing_ok=True)
    return traces


def recorder_of(target: Target, options: CheckOptions, folder: Path) -> Record:
    folders = (folder / str(number) for number in count())

    def record(choose: Choice) -> list[DigestedTrace]:
        def use(recording: Recording, session: Session) -> list[DigestedTrace]:
            wanted = choose(session.interface(), session.metadata)
            return record_wanted(recording, wanted, session.folder / "streams")

        (own := next(folders)).mkdir(parents=True)
        return with_recording(target, options, own, use)

    return record


def record_runs(record: Record, options: CheckOptions) -> Recorded:
    plan = Plan()
    traces = record(partial(plan.choose, options))
    tried, (repeated, *chosen) = traces[: len(plan.secrets)], traces[len(plan.secrets) :]
    return Recorded(plan, tried, repeated, chosen[:-1], chosen[-1] if chosen else None)
