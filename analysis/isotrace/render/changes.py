"""What text and Markdown both say about two results' differences: state, cause, then place."""

from collections.abc import Iterator
from typing import NamedTuple, get_args

from isotrace.host.wording import counted, first_few, grouped, named_or_counted, unique
from isotrace.model.changes import Change, Changes, State
from isotrace.render.causes import cause_text, witness_of
from isotrace.render.findings import place_of
from isotrace.render.names import callers_text, innermost_text, own_callers

TITLES: dict[State, str] = {
    "new": "new",
    "unsought": "not looked for",
    "declassified": "gone with a declassify entry",
    "fixed": "fixed",
    "unchanged": "unchanged",
}
_ALWAYS_COUNTED = ("new", "fixed", "unchanged")
_MOST_JOBS = 4


class Fact(NamedTuple):
    label: str
    text: str
    is_code: bool = False


class Item(NamedTuple):
    """The findings of one kind on one line, in all the jobs that have them."""

    heading: str
    facts: list[Fact]
    command: str | None


class Section(NamedTuple):
    state: State
    target: str
    by_cause: dict[str, list[Item]]  # "" for those without one


def sections_of(changes: Changes) -> list[Section]:
    by_target = grouped(((c.state, c.result.target), c) for c in changes.changes)
    sections = [Section(*key, _by_cause(own)) for key, own in by_target.items()]
    return sorted(sections, key=lambda section: get_args(State).index(section.state))


def headline(changes: Changes, sections: list[Section]) -> str:
    """Such as '1 new, 0 fixed, 2 unchanged'."""
    counts = dict.fromkeys(TITLES, 0)
    for section in sections:
        counts[section.state] += sum(map(len, section.by_cause.values()))
    parts = (f"{n} {TITLES[state]}" for state, n in counts.items() if n or state in _ALWAYS_COUNTED)
    is_incomplete = bool(changes.gaps or counts["unsought"])
    return ", ".join(parts) + "; the comparison is incomplete" * is_incomplete


def notes_of(changes: Changes) -> Iterator[str]:
    for note, titles in grouped((note, title) for title, note in changes.notes).items():
        yield f"{named_or_counted(unique(titles), 2, 'result')}: {note}"


def first_items(section: Section, most: int | None) -> tuple[dict[str, list[Item]], str]:
    """As many of each cause as there is room for, and a remark on the rest."""
    if most is None:
        return section.by_cause, ""
    causes = list(section.by_cause.items())[:most]
    shown = {cause: items[: max(most // len(causes), 1)] for cause, items in causes}
    left = sum(map(len, section.by_cause.values())) - sum(map(len, shown.values()))
    return shown, f"and {counted(left, 'more place')} (--all)" * bool(left)


def _by_cause(changes: list[Change]) -> dict[str, list[Item]]:
    """What a baseline accepts comes last."""
    changes = sorted(changes, key=lambda c: bool(c.finding and c.finding.accepted is not None))
    places = grouped((_place(change), change) for change in changes).values()
    return grouped((_cause(alike[0]), _item(alike)) for alike in places)


def _place(change: Change) -> object:
    finding = change.finding
    return finding and (finding.source_line, finding.kind_name, finding.accepted, change.remark)


def _cause(change: Change) -> str:
    causes = (c for c in change.result.causes if change.finding and c.id == change.finding.cause)
    return next(map(cause_text, causes), "")


def _item(alike: list[Change]) -> Item:
    change, finding = alike[0], alike[0].finding
    jobs = [c.result.cell for c in alike if c.result.cell]
    facts = [Fact("note", change.remark), Fact("jobs", first_few(jobs, _MOST_JOBS, "; "))]
    if finding is None:
        facts.append(Fact("timing", (change.result.timing or {}).get("summary", "")))
        return Item("the running time", [fact for fact in facts if fact.text], None)
    frame, is_new = finding.frame, change.state == "new"
    place = "" if place_of(frame) == frame.function else f" ({place_of(frame)})"
    facts += [Fact("accepted", finding.accepted or ""), Fact("source", frame.source or "", True)]
    callers = callers_text(own_callers(finding.stack))
    if is_new or change.remark or not frame.source:
        facts += (Fact("called from", caller, True) for caller in callers)
    if is_new:
        facts.append(Fact("visible to", ", ".join(finding.visible_to)))
        facts.append(Fact("may be visible to", ", ".join(finding.may_be_visible_to)))
        facts.append(Fact("witness", witness_of(finding)))
    heading = f"{finding.kind_name}, {finding.status}, in {innermost_text(finding.stack)}{place}"
    return Item(heading, [fact for fact in facts if fact.text], finding.replay if is_new else None)
