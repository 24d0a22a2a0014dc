"""What every output for a CI system says about a result, in one list."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from isotrace.binary.places import anchor_in
from isotrace.host.wording import first_few
from isotrace.model.explanation import Cause
from isotrace.model.observers import OBSERVERS
from isotrace.model.result import Finding, Frame, Result
from isotrace.render.causes import cause_text
from isotrace.render.findings import Group
from isotrace.render.names import innermost_text

Level = Literal["error", "warning", "note"]

_EXPECTED = "a leak is expected here"
_MOST_TESTS = 4
_MOST_CALLERS = 20  # of one instruction; those that are not accepted come first


# Each rule's title, and what to do about it.
RULES = {
    "branch": ("A branch depends on the secret", "Compute both sides and select with a mask."),
    "address": (
        "A memory address depends on the secret",
        "Read the whole table and select with a mask.",
    ),
    "operand": (
        "An operand of a variable-time instruction depends on the secret",
        "Use instructions of fixed latency: to divide, multiply by a reciprocal and shift.",
    ),
    "cmov": (
        "A conditional move depends on the secret",
        "Select with a mask behind a value barrier.",
    ),
    "timing": ("The running time depends on the secret", "Run `isotrace check` to find where."),
    "inconclusive": ("The check gave no answer", "This is no pass. Remove the cause and rerun."),
    "unexpected": ("The verdict is not the expected one", "Correct the code or the expectation."),
    "not-checked": ("Something was not checked", "The verdict does not cover this."),
    "stale": ("A baseline entry does not match", "Update the file with `isotrace baseline`."),
}


@dataclass(frozen=True)
class Message:
    """Only a result that fails has errors, and it has at least one."""

    rule: str
    level: Level
    text: str
    findings: tuple[Finding, ...] = ()  # of one kind, at one place, the gravest first
    excuse: str | None = None  # why these findings do not fail
    cause: Cause | None = None  # of the first finding

    @property
    def is_expected_leak(self) -> bool:
        return bool(self.excuse) and not any(finding.accepted for finding in self.findings)

    @property
    def with_cause(self) -> str:
        return f"Cause: {cause_text(self.cause)}. {self.text}" if self.cause else self.text

    @property
    def frame(self) -> Frame | None:
        """The line to point at."""
        if not self.findings:
            return None
        lines = (frame for frame in self.findings[0].stack if frame.file and frame.line)
        return anchor_in(self.findings[0].stack) or next(lines, None)


def messages_of(result: Result, by_call_stack: bool = False) -> list[Message]:
    """Errors first. The findings on a line are one message for each cause, or each call stack."""
    messages = [*_finding_messages(result, by_call_stack), *_other_messages(result)]
    if not result.passed and not any(message.level == "error" for message in messages):
        rule = "inconclusive" if result.verdict == "inconclusive" else "unexpected"
        messages.append(Message(rule, "error", f"The verdict is {result.outcome}"))
    return sorted(messages, key=lambda message: ("error", "warning", "note").index(message.level))


def tally(results: list[Result]) -> str:
    failed = sum(not result.passed for result in results)
    if not results:
        return "nothing was checked"
    return f"{failed} of {len(results)} failed" if failed else f"all {len(results)} passed"


def _finding_messages(result: Result, by_call_stack: bool) -> Iterator[Message]:
    groups: dict[object, list[Finding]] = {}
    findings, causes = result.findings, {cause.id: cause for cause in result.causes}
    if by_call_stack:
        findings = [one for finding in findings for one in _by_caller(finding, result.observer)]
    for finding in findings:
        anchor = anchor_in(finding.stack)
        line = anchor and (anchor.file, anchor.line)
        key = (finding.source_line, line, finding.kind_name, finding.accepted)
        frames = (f for f in finding.stack if f.line or not finding.contexts)
        calls = tuple((f.function, f.file, f.line or f.location) for f in frames)
        groups.setdefault((key, calls if by_call_stack else finding.cause), []).append(finding)
    for group in groups.values():
        excuse = group[0].accepted or (_EXPECTED if result.leak_is_expected else None)
        level: Level = "note" if excuse else "error"
        text, cause = _describe(Group(group)), causes.get(group[0].cause or "")
        yield Message(group[0].kind_name, level, text, tuple(group), excuse, cause)


def _calls(stack: list[Frame]) -> tuple[tuple[str, str, int], ...]:
    """Only those with source: a library has many ways to one instruction."""
    return tuple((f.file, f.function, f.line) for f in stack if f.file and f.line)


def _by_caller(finding: Finding, observer: str) -> list[Finding]:
    """A copy for each chain of calls, in an order that no witness changes."""
    copies: dict[tuple[object, ...], Finding] = {}
    for context in finding.contexts:
        if OBSERVERS.index(context.observer) >= OBSERVERS.index(observer):
            stack = [finding.frames[position] for position in context.stack]
            reason = context.accepted or finding.accepted
            key = (reason or "", _calls(stack))
            copies.setdefault(key, replace(finding, stack=stack, accepted=reason))
    kept = [copies[key] for key in sorted(copies)[:_MOST_CALLERS]]
    is_told = any(copy.accepted == finding.accepted for copy in kept) or finding.accepted
    return kept if kept and is_told else [finding, *kept]


def _describe(group: Group) -> str:
    first, seen, further = group.first, group.visible_to, group.may_be_visible_to
    parts = [f"{RULES[first.kind_name][0]} in {innermost_text(first.stack)} ({first.status})"]
    parts += [f"test {first_few(group.tests, _MOST_TESTS)}"] if group.tests else []
    parts += [f"visible to {', '.join(seen)}"] if seen else []
    parts += [f"may be visible to {', '.join(further)}"] if further else []
    return "; ".join(parts)


def _other_messages(result: Result) -> Iterator[Message]:
    if result.verdict == "leak" and result.leaks_in_time:
        text = f"Timing: {(result.timing or {}).get('summary', 'a leak was measured')}"
        excuse = _EXPECTED if result.leak_is_excused else None
        yield Message("timing", "note" if excuse else "error", text, excuse=excuse)
    for problem in result.problems:
        yield Message("inconclusive", "error", f"Inconclusive: {problem}")
    for difference in result.differences:
        yield Message("unexpected", "error", f"Not as expected: {difference}")
    for note in result.stale:
        yield Message("stale", "warning", f"Stale baseline entry: {note}")
    for limit in result.limits:
        yield Message("not-checked", "warning", f"Not checked: {limit}")
