"""Bits revealed of each window: log2 of how many kinds of value an observer can tell apart."""

import math
import random
from collections.abc import Mapping, Sequence
from itertools import count

from isotrace.engines.recorder import Recorder
from isotrace.engines.session import Interface, Session
from isotrace.leakage.digests import DigestedTrace
from isotrace.leakage.metadata import Exponent, exponent_of
from isotrace.leakage.profile import Look, Profile, learn_profile, profiling_exponents
from isotrace.leakage.recording import Choice, Record, Wanted, record_wanted
from isotrace.model.observers import OBSERVERS
from isotrace.model.options import CheckOptions
from isotrace.model.secrets import generated_secrets
from isotrace.tracefile.recording import Recording

Looks = dict[str, list[Look]]  # by observer and window value


def bits_in_session(
    recorder: Recorder, session: Session, options: CheckOptions
) -> dict[str, int] | None:
    """In a session that is running: starting one costs more than the rest."""
    recording = Recording(recorder, session, options, with_text=False)

    def record(choose: Choice) -> list[DigestedTrace]:
        wanted = choose(session.interface(), session.metadata)
        return record_wanted(recording, wanted, next(folders))

    folders = (session.folder / f"windows-{number}" for number in count())
    return bits_per_window(record, options.seed)


def window_bits(looks: Sequence[Look]) -> float:
    return math.log2(len(set(looks)))


def exponent_bits(exponent: Exponent, looks: Sequence[Look]) -> float:
    top = window_bits(looks[: 1 << exponent.width_of(exponent.windows - 1)])
    return (exponent.windows - 1) * window_bits(looks) + top


def looks_of(
    profile: Profile | None, record: Record, exponent: Exponent, secret: bytes, seed: int
) -> Looks:
    """Without a profile it takes the slow way, which assumes nothing: a whole trace for each value
    of one middle window."""
    if profile:
        return {observer: profile.look_of_values(observer) for observer in OBSERVERS}
    windows = exponent.split(random.Random(f"sweep {seed}").getrandbits(exponent.bits))
    middle = (exponent.windows - 1) // 2
    secrets = [
        exponent.placed(exponent.joined([*windows[:middle], value, *windows[middle + 1 :]]), secret)
        for value in range(exponent.values)
    ]
    by_value = [trace.digests.whole for trace in record(lambda *_: Wanted(digested=secrets))]
    return {observer: [looks[observer] for looks in by_value] for observer in OBSERVERS}


def bits_per_window(record: Record, seed: int) -> dict[str, int] | None:
    """By observer, and rounded up. None unless the target's metadata has window_bits."""
    exponent, numbers, secret = None, [], b""

    def choose(interface: Interface, metadata: Mapping[str, str]) -> Wanted:
        nonlocal exponent, numbers, secret
        if not (exponent := exponent_of(metadata, interface.secret_size)):
            return Wanted()
        numbers = profiling_exponents(exponent, seed)
        (secret,) = generated_secrets(interface.secret_size, 1, seed)
        return Wanted(read=[exponent.placed(number, secret) for number in numbers])

    traces = record(choose)
    if exponent is None:
        return None
    looks = looks_of(learn_profile(exponent, numbers, traces), record, exponent, secret, seed)
    return {observer: math.ceil(window_bits(looks[observer])) for observer in OBSERVERS}
