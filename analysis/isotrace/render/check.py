"""A result as text for the terminal."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from isotrace.host.wording import first_few, grouped, target_says
from isotrace.model.environment import built_with
from isotrace.model.result import HOST_ARCHITECTURE, Result, Variant
from isotrace.render.causes import with_reason
from isotrace.render.finding_lines import findings_lines
from isotrace.render.findings import place_of
from isotrace.render.layout import Row, laid_out
from isotrace.render.streams import terminal_width
from isotrace.render.terminal import VERDICT_STYLES, plain


def result_lines(
    result: Result, all_findings: bool = False, width: int | None = None
) -> Iterator[Text]:
    """Wrapped to `width`, which is the terminal's unless given; 0 wraps nothing."""
    width = terminal_width() if width is None else width
    yield from findings_lines(result, all_findings, width)
    yield from laid_out(verdict_lines(result), width)


def tally_line(results: Sequence[Result]) -> Text:
    failed = [f"{result.target} ({result.outcome})" for result in results if not result.passed]
    line = f"{len(results) - len(failed)} of {len(results)} listed target(s) passed"
    if failed:
        return plain(f"\nFAILED: {', '.join(failed)}; {line}", "bold red")
    return plain(f"\nPASSED: {line}", "bold")


def verdict_lines(result: Result) -> Iterator[Text | Row]:
    verdict, comma, rest = result.outcome.partition(",")
    is_excused = result.passed and result.verdict == "leak"
    style = "bold" if is_excused else VERDICT_STYLES["leak" if rest else result.verdict]
    observer = f", for the {result.observer} observer" if result.observers else ""
    yield Text.assemble(
        plain(verdict.upper() + comma + rest, style), plain(f"  {result.title}{observer}")
    )
    yield from (Row("problem", problem) for problem in result.problems)
    yield from (Row("differs", difference) for difference in result.differences)
    if seen := [f"{name} {facts.get('verdict')}" for name, facts in result.observers.items()]:
        yield Row("observers", ", ".join(seen))
    if result.finer_findings:
        places = (place_of(finding.frame) for finding in result.finer_findings)
        yield Row("finer observers see", first_few(places, 3))
    for reason, findings in grouped((f.reason, f) for f in result.refuted).items():
        places = (f"{finding.kind} at {place_of(finding.frame)}" for finding in findings)
        yield Row("refuted", f"{first_few(places, 3)}: {reason}")
    for variant in result.variants:
        yield from _variant_lines(variant, "replay" in result.methods)
    if result.timing and "summary" in result.timing:
        yield Row("timing", result.timing["summary"])
        if result.leaks_in_time and any(finding.accepted for finding in result.findings):
            yield Row("", "a baseline cannot accept this: nothing ties it to a finding")
    if build := built_with(result.environment):
        yield Row("built with", build)
    yield from (Row("declassified", with_reason(entry)) for entry in result.declassified)
    yield from (Row("stale baseline entry", note) for note in result.stale)
    yield from (Row("not checked", str(limit)) for limit in result.limits)
    yield from (Row("hint", hint) for hint in result.hints)


def _variant_lines(variant: Variant, judged_taint: bool) -> Iterator[Row]:
    if not variant.secrets:
        return
    yield Row(
        f"ran with {variant.cpu} CPU",
        f"{variant.architecture} "
        * (variant.architecture != HOST_ARCHITECTURE)
        + f"under {variant.tracer}: {variant.instructions:,} instructions in "
        f"{len(variant.functions)} function(s), {variant.secrets} secrets"
        + f", {variant.taint_runs} taint run(s)"
        * judged_taint,
    )
    if variant.features_used:
        yield Row("features used", ", ".join(variant.features_used))
    if said := target_says(variant.metadata):
        yield Row("target says", said)
