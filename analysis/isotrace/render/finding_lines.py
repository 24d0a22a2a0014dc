"""A result's findings as text for the terminal, each under its cause."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from isotrace.host.wording import counted, first_few, grouped, unique
from isotrace.model.explanation import Cause
from isotrace.model.result import Finding, Frame, Result
from isotrace.render.causes import (
    cause_text,
    gravest_causes_first,
    own_inputs,
    path_steps,
    witness_of,
)
from isotrace.render.findings import Group, place_of
from isotrace.render.layout import Row, laid_out
from isotrace.render.names import callers_text, innermost_text, library_text, own_callers
from isotrace.render.terminal import VERDICT_STYLES, plain

MAX_GROUPS = 20  # causes, and places without a cause
_PLACES_OF_A_CAUSE, _PLACES_OF_ALL_CAUSES = 3, 30
_MAX_STACKS = 4
_SHORT_PATH = 110  # a longer one gets a line for each step
_UNDER_A_CAUSE = 2


def findings_lines(result: Result, all_findings: bool, width: int) -> Iterator[Text]:
    """New findings come first, so that accepted ones cannot crowd them out."""
    causes = gravest_causes_first(result)
    new = sum(findings[0].accepted is None for _, findings in causes)
    few = max(1, min(_PLACES_OF_A_CAUSE, _PLACES_OF_ALL_CAUSES // (new or len(causes) or 1)))
    hidden = 0
    for number, (cause, findings) in enumerate(causes):
        groups = [
            Group(g) for g in grouped(((f.source_line, f.accepted), f) for f in findings).values()
        ]
        most = MAX_GROUPS if cause is None else few * (number < MAX_GROUPS)
        shown, rest = (groups, []) if all_findings else (groups[:most], groups[most:])
        if cause and shown:
            yield from laid_out(_cause_lines(cause, findings), width)
        for group in shown:
            lines = _group_lines(group, cause, len(result.variants) > 1, all_findings)
            yield from laid_out(lines, width, _UNDER_A_CAUSE if cause else 0)
        if cause and shown and rest:
            yield from laid_out([_more_places(rest), Text()], width, _UNDER_A_CAUSE)
        else:
            hidden += sum(len(group.findings) for group in rest)
    if hidden:
        left = sum(cause is not None for cause, _ in causes[MAX_GROUPS:])
        more = counted(hidden, "more finding") + f", with {counted(left, 'more cause')}" * bool(
            left
        )
        advice = plain(f"{more}: --all prints them, and --json holds them.")
        yield from laid_out([advice, Text()], width)


def _cause_lines(cause: Cause, findings: Sequence[Finding]) -> Iterator[Text | Row]:
    is_new = findings[0].accepted is None
    label = plain("CAUSE", VERDICT_STYLES["leak"] if is_new else "bold")
    yield Text.assemble(label, plain(f"  {cause_text(cause)}", "bold"))
    yield from _path_rows(cause.path)
    if is_new and cause.if_public:
        yield Row(
            "if public",
            "this under its [[target]] in isotrace.toml clears these findings; fill in the reason",
        )
        for entry in cause.if_public:
            yield from (Row("", line, is_toml=True) for line in entry.as_toml())
    if is_new and cause.note:
        yield Row("note", cause.note)
    yield Text()


def _path_rows(path: Sequence[Frame]) -> Iterator[Row]:
    steps = path_steps(path)
    if line := " → ".join(steps):
        yield Row("path", line if len(line) <= _SHORT_PATH else "\n→ ".join(steps))


def _more_places(groups: Sequence[Group]) -> Text:
    accepted = sum(group.accepted is not None for group in groups)
    text = f"and {counted(len(groups), 'more place')} with this cause (--all)"
    return plain(f"{text}, {accepted} accepted" if accepted else text)


def _group_lines(
    group: Group, cause: Cause | None, name_cpus: bool, in_full: bool
) -> Iterator[Text | Row]:
    """The findings of one source line; the first is the gravest."""
    first, frame = group.first, group.frame
    place = "" if place_of(frame) == frame.function else f"  ({place_of(frame)})"
    heading = f"  {group.kinds}, {first.status}   {innermost_text(first.stack)}{place}"
    label = plain("ACCEPTED", "bold") if first.accepted else plain("LEAK", VERDICT_STYLES["leak"])
    yield Text.assemble(label, plain(heading, "bold"))
    if frame.source:
        yield Row("source", frame.source)
    libraries = unique(filter(None, (library_text(f.stack) for f in group.findings)))
    yield from (Row("inside", library) for library in libraries[:_MAX_STACKS])
    if group.tests:
        yield Row("test", first_few(group.tests, _MAX_STACKS))
    stacks = unique(tuple(map(_without_address, own_callers(f.stack))) for f in group.findings)
    for number, stack in enumerate(stacks[:_MAX_STACKS]):
        for position, caller in enumerate(callers_text(stack)):
            yield Row("" if position else "also from" if number else "called from", caller)
    if first.accepted:
        yield Row("reason", first.accepted)
    else:
        yield from (Row("instruction", instruction) for instruction in group.instructions[:3])
        if len(group.findings) > 3:
            yield Row("", f"{len(group.findings)} findings on this line in all")
        yield from _origin_rows(group, cause, in_full)
        yield from _evidence_rows(first, name_cpus)
        for kind, reason in unique((f.kind, f.reason) for f in group.findings if f.reason):
            yield Row("not settled", f"{kind}: {reason}" if len(group.findings) > 1 else reason)
    yield Text()


def _origin_rows(group: Group, cause: Cause | None, in_full: bool) -> Iterator[Row]:
    """What the cause has not said."""
    if inputs := own_inputs(group, cause):
        yield Row("depends on", inputs)
    if not (cause and cause.path) or (in_full and group.first.path != cause.path):
        yield from _path_rows(group.first.path)
    for reason in unique(f.cut_short for f in group.findings if f.cut_short):
        yield Row("cut short", reason)


def _evidence_rows(finding: Finding, name_cpus: bool) -> Iterator[Row]:
    if finding.visible_to:
        yield Row("visible to", ", ".join(finding.visible_to))
    if finding.may_be_visible_to:
        yield Row("may be visible to", ", ".join(finding.may_be_visible_to))
    cpus = f"; with --cpu {', '.join(finding.cpus)}" if name_cpus else ""
    yield Row("found by", ", ".join(finding.found_by) + cpus)
    if difference := witness_of(finding):
        yield Row("witness", difference)
    if finding.replay:
        yield Row("reproduce", finding.replay, is_command=True)


def _without_address(frame: Frame) -> Frame:
    return (
        Frame(frame.function, frame.file, frame.line, None, frame.source) if frame.line else frame
    )
