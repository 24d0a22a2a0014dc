"""What a check hands to its study, and what it gets back. A clean check imports no more."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from isotrace.checks.explain.grouping import Cut
    from isotrace.checks.explain.origins import Origin
    from isotrace.checks.native_tools import Spot
    from isotrace.checks.replay import Replay
    from isotrace.model.declassification import Declassification
    from isotrace.model.explanation import Inputs


class Followed(NamedTuple):
    """A run that taint has followed."""

    replay: Replay
    again: Callable[..., Replay]  # given options of the replay
    scenario: int = 0  # equal for runs with the same public values


class Runs(NamedTuple):
    """Those of a check."""

    followed: list[Followed]
    others: Sequence[Callable[..., Replay]]  # with traces of their own, which taint did not need
    cost: float  # of the check so far, in replays


class Explained(NamedTuple):
    """One group of spots."""

    key: Hashable
    spots: list[Spot]
    cut: Cut  # empty if an input reaches them directly
    if_public: tuple[Declassification, ...] = ()
    note: str | None = None


@dataclass
class Explanation:
    """Of one program under one engine."""

    origins: dict[Spot, Origin] = field(default_factory=dict)
    inputs: dict[Spot, Inputs] = field(default_factory=dict)  # where they are not all
    groups: list[Explained] = field(default_factory=list)
    everything: Inputs = ()
    cut_short: dict[Spot, str] = field(default_factory=dict)
