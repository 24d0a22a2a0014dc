"""Writing the explanations into findings and causes."""

import hashlib
from collections.abc import Hashable, Mapping, Sequence

from isotrace.checks.explain.explanation import Explained, Explanation
from isotrace.checks.explain.paths import Paths
from isotrace.checks.explain.wording import NOT_FOLLOWED, cut_in_words, input_in_words
from isotrace.checks.native_tools import Spot
from isotrace.host.wording import grouped
from isotrace.model.explanation import Cause, Inputs, Span, as_dependences, joined
from isotrace.model.result import Finding

_OTHER_METHOD = "the replay does not reach it, so every input is listed"
_UNFINISHED = "the check ended before it was explained"
_ID_DIGITS = 6


def add_explanations(
    findings: Mapping[Spot, Finding], explanations: Sequence[Explanation]
) -> list[Cause]:
    """Fills in the findings, and returns their causes in their order. Even a fault of ours must
    leave the verdict standing."""
    try:
        return _add(findings, explanations)
    except Exception as error:
        cut_short = dict.fromkeys(findings, f"internal error: {error!r}")
        bare = [Explanation(everything=one.everything, cut_short=cut_short) for one in explanations]
        return _add(findings, bare)


def _add(findings: Mapping[Spot, Finding], explanations: Sequence[Explanation]) -> list[Cause]:
    origins = {s: o for one in reversed(explanations) for s, o in one.origins.items()}
    groups = {
        s: group for one in reversed(explanations) for group in one.groups for s in group.spots
    }
    values = [value for group in groups.values() for value in group.cut]
    steps = [step for origin in origins.values() for step in origin.path]
    paths = Paths([*steps, *(step for value in values for step in (*value.path, value.call))])
    inputs = {spot: _inputs(spot, finding, explanations) for spot, finding in findings.items()}
    for spot, finding in findings.items():
        finding.depends_on = as_dependences(inputs[spot])
        finding.path = paths.frames(origins[spot].path if spot in origins else (), finding.frame)
        reasons = (one.cut_short[spot] for one in explanations if spot in one.cut_short)
        unreached = _UNFINISHED if "replay" in finding.found_by else _OTHER_METHOD
        finding.cut_short = next(reasons, None if spot in origins else unreached)

    keys: dict[Spot, Hashable] = {s: groups[s].key if s in groups else None for s in findings}
    causes: dict[str, Cause] = {}
    for spots in grouped((key, spot) for spot, key in keys.items()).values():
        cause = _cause([groups[s] for s in spots if s in groups], findings[spots[0]], paths)
        cause.depends_on = as_dependences(joined(*(inputs[spot] for spot in spots)))
        cause.id = _free_id(cause, causes)
        causes[cause.id] = cause
        for spot in spots:
            findings[spot].cause = cause.id
    return list(causes.values())


def _inputs(spot: Spot, finding: Finding, explanations: Sequence[Explanation]) -> Inputs:
    """With the bytes in which its witness differs, if only those can have made the difference:
    through a branch, which taint does not follow."""
    everything = joined(*(one.everything for one in explanations))
    having = [one for one in explanations if spot in one.origins or spot in one.cut_short]
    inputs = joined(*(one.inputs.get(spot, everything) for one in having)) or everything
    if finding.change or any(span.name != "secret" for span in inputs):
        return inputs
    if any(span.first <= at <= span.last for span in inputs for at in finding.secret_bytes):
        return inputs
    return joined(inputs, (Span("secret", at, at) for at in finding.secret_bytes))


def _cause(groups: Sequence[Explained], first: Finding, paths: Paths) -> Cause:
    """`groups` are those of its findings, which differ only if several CPUs were shown."""
    if not groups:
        return Cause("", NOT_FOLLOWED, path=first.path)
    group = groups[0]
    if not group.cut:
        return Cause("", input_in_words(first.path[0]), first.path[0], path=first.path)
    path = paths.frames(group.cut[0].path)
    is_shown = all(other.if_public == group.if_public for other in groups)
    return Cause(
        "",
        cut_in_words(group.cut, paths),
        path[-1] if path else None,
        path=path,
        if_public=[*group.if_public] if is_shown else [],
        note=group.note if is_shown else None,
    )


def _free_id(cause: Cause, taken: Mapping[str, Cause]) -> str:
    text = ascii((cause.value, cause.depends_on))
    while (digest := hashlib.sha256(text.encode()).hexdigest()[:_ID_DIGITS]) in taken:
        text += "+"
    return digest
