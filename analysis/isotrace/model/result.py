"""The one result type that every output is rendered from. See docs/results.md."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, Self, TypedDict

from msgspec import Meta

from isotrace.host.errors import ExitStatus
from isotrace.host.repository import current_folder
from isotrace.host.wording import grouped
from isotrace.model.declassification import Declassified
from isotrace.model.environment import Environment
from isotrace.model.explanation import Cause, Dependence
from isotrace.model.frame import Frame as Frame
from isotrace.model.frame import shown_depth
from isotrace.model.limits import Limit, LimitCode
from isotrace.model.observers import OBSERVERS
from isotrace.model.stored import Count, about
from isotrace.model.timing import Timing
from isotrace.model.verdict import Verdict as Verdict

Kind = Literal["branch", "address", "operand"]
OBSERVING_METHODS = ("trace", "replay", "memcheck")  # the keys of `methods` other than timing

_NAMES = {"enum": list(OBSERVERS)}
_Observer = Annotated[str, about("Sees data addresses down to 1, 4, 64 or 4096 bytes.", **_NAMES)]
_Hex = Annotated[str, Meta(extra_json_schema={"pattern": "^([0-9a-f]{2})*$"})]
_ByObserver = Annotated[dict[str, Verdict], Meta(extra_json_schema={"propertyNames": _NAMES})]

HOST_ARCHITECTURE = "x86-64"


@dataclass(frozen=True)
class Context:
    """One chain of calls by which a finding's instruction met the secret."""

    stack: Annotated[
        list[Count], Meta(min_length=1), about("Positions in frames, innermost first.")
    ]
    observer: Annotated[_Observer, about("The coarsest that may see it.")]
    operation: Annotated[
        str, about("Equal for the copies that a compiler made of one operation in the source.")
    ]
    accepted: Annotated[str | None, about("The reason that a baseline gives for this chain.")] = (
        None
    )


@dataclass
class Finding:
    """One instruction that depends on the secret; in library code, one for each line of the target
    that leads to it."""

    kind: Annotated[Kind, about("What the secret decides.")]
    status: Annotated[
        Literal["confirmed", "suspected"],
        about("A confirmed finding has a witness; a suspected one is reached by taint alone."),
    ]
    stack: Annotated[
        list[Frame],
        Meta(min_length=1),
        about("Innermost first, with inlined frames and tail calls."),
    ]
    visible_to: Annotated[
        list[_Observer], about("Observers for whom a difference was measured.")
    ] = field(default_factory=list)
    may_be_visible_to: Annotated[
        list[_Observer], about("Further ones that tainted address bits reach.")
    ] = field(default_factory=list)
    witness: Annotated[
        list[_Hex] | None,
        about(
            "Two secrets whose traces differ here; with a change, the marked bytes before and "
            "after it.",
            minItems=2,
            maxItems=2,
        ),
    ] = None
    secret_bytes: Annotated[list[Count], about("The positions at which they differ.")] = field(
        default_factory=list
    )
    public: Annotated[str | None, about("The public input that goes with them, in hex.")] = None
    instruction: Annotated[str, about("In AT&T syntax.")] = ""
    strict: Annotated[bool, about("True for a conditional move, whose kind is branch.")] = False
    executions: Annotated[Count, about("How often the instruction met the secret in one run.")] = 0
    found_by: Annotated[list[str], about("Any of trace, replay and memcheck.")] = field(
        default_factory=list
    )
    cpus: Annotated[list[str], about("The feature sets under which it was found.")] = field(
        default_factory=list
    )
    replay: Annotated[str | None, about("A command that shows the difference again.")] = None
    code: Annotated[
        str | None, about("A digest of the machine code here, the same wherever it is linked.")
    ] = None
    accepted: Annotated[str | None, about("The baseline's reason, if it accepts this finding.")] = (
        None
    )
    contexts: Annotated[
        list[Context],
        about(
            "Every chain of calls by which the instruction met the secret. "
            "A recursive call stands once."
        ),
    ] = field(default_factory=list)  # none in a result of the first release
    frames: Annotated[list[Frame], about("Those of the contexts, each once.")] = field(
        default_factory=list
    )
    has_more_contexts: Annotated[bool, about("Whether there were too many to keep.")] = False
    never_ran: Annotated[
        list[str],
        about("Where this branch can lead, although no run that taint followed went there."),
    ] = field(default_factory=list)
    id: Annotated[str, about("The same in the next run, and after lines have moved.")] = ""
    depends_on: Annotated[
        list[Dependence], about("The inputs that reach it. They may be too wide.")
    ] = field(default_factory=list)
    path: Annotated[
        list[Frame], about("From where the secret is first read to the instruction.")
    ] = field(default_factory=list)
    cause: Annotated[
        str | None, about("Equal for findings that one value explains: an id in causes.")
    ] = None
    cut_short: Annotated[
        str | None, about("Why depends_on and path say less than they could, if they do.")
    ] = None
    change: Annotated[
        _Hex | None, about("If the witness is of marked bytes: what was xored into them.")
    ] = None
    secret: Annotated[
        _Hex | None, about("With a change: the secret of both runs, if the target takes one.")
    ] = None
    reason: Annotated[
        str | None, about("Why it is refuted, or why the solver has left it suspected.")
    ] = None
    tests: Annotated[list[str], about("In a test program: the tests that reach it.")] = field(
        default_factory=list
    )

    @property
    def frame(self) -> Frame:
        """The one that it is named by."""
        return self.stack[shown_depth(self.stack)]

    @property
    def secret_witness(self) -> list[str] | None:
        """The witness, if it is two values of the target's secret."""
        return None if self.change else self.witness

    @property
    def source_line(self) -> tuple[str, int | None]:
        """What findings are grouped by: that frame's line, or the instruction if it has none."""
        frame = self.frame
        if frame.file and frame.line:
            return frame.file, frame.line
        return frame.location or frame.function, None

    @property
    def kind_name(self) -> str:
        return "cmov" if self.strict else self.kind

    def reaches(self, observer: str) -> bool:
        return observer in self.visible_to or observer in self.may_be_visible_to


@dataclass
class Variant:
    """What ran under one CPU feature set."""

    cpu: Annotated[str, about("The feature set.")]
    tracer: Annotated[str, about("The engine.")]
    features_shown: Annotated[list[str], about("In CPUID.")] = field(default_factory=list)
    features_used: Annotated[list[str], about("By the instructions that ran.")] = field(
        default_factory=list
    )
    functions: Annotated[
        dict[str, Count], about("Each function that ran, with its calls in one run.")
    ] = field(default_factory=dict)
    instructions: Annotated[Count, about("In one observed call.")] = 0
    secrets: Annotated[Count, about("How many were traced.")] = 0
    taint_runs: Annotated[Count, about("How many of them taint followed.")] = 0
    metadata: Annotated[dict[str, str], about("From isotrace_describe.")] = field(
        default_factory=dict
    )
    architecture: Annotated[str, about("Of the code.")] = HOST_ARCHITECTURE


class View(TypedDict, total=False):
    """What one observer sees."""

    equal: Annotated[
        bool | None, about("Whether the traces were equal; null if that is not known.")
    ]
    verdict: Annotated[Verdict, about("For this observer.")]
    bits_per_window: Annotated[int | float, about("Revealed, for a windowed target.", minimum=0)]


@dataclass
class Result:
    """`verdict` is what was measured, whatever is expected or accepted. To know whether a job
    should succeed, ask `passed` or `status`; `outcome` says why in a few words."""

    target: Annotated[str, about("As it was given.")]
    verdict: Annotated[
        Verdict,
        about("What was measured for the chosen observer, whatever is expected or accepted."),
    ]
    findings: Annotated[
        list[Finding],
        about("Those that the observer sees or may see, gravest first, accepted ones included."),
    ] = field(default_factory=list)
    observers: Annotated[
        dict[str, View],
        about("All four; none if the result is of timing alone.", propertyNames=_NAMES),
    ] = field(default_factory=dict)
    not_checked: Annotated[
        list[str],
        about("Limits of this run, which leave the verdict alone unless require_complete is set."),
    ] = field(default_factory=list)
    observer: Annotated[_Observer, about("The chosen observer.")] = "byte"
    problems: Annotated[
        list[str], about("Why the answer is incomplete. With any, the result does not pass.")
    ] = field(default_factory=list)
    finer_findings: Annotated[list[Finding], about("Those that only finer observers see.")] = field(
        default_factory=list
    )
    methods: Annotated[
        dict[str, _ByObserver],
        about(
            "For each of trace, replay, memcheck and timing that ran: "
            "its verdict for each observer."
        ),
    ] = field(default_factory=dict)
    variants: Annotated[list[Variant], about("What ran under each CPU feature set.")] = field(
        default_factory=list
    )
    timing: Annotated[
        Timing | None,
        about("Null unless timing was asked for. The manual's page on timing lists every field."),
    ] = None
    environment: Annotated[Environment, about("How the target was built and checked.")] = field(
        default_factory=lambda: Environment()
    )
    expected: Annotated[
        Verdict | None, about("The verdict that the configuration or the gate expects.")
    ] = None
    differences: Annotated[
        list[str], about("Where a method or an observer departs from the gate's expectations.")
    ] = field(default_factory=list)
    job: Annotated[dict[str, str] | None, about("A cell of a matrix: compiler, flags and cpu.")] = (
        None
    )
    stale: Annotated[
        list[str],
        about(
            "Entries of the baseline that are for this target and match nothing, "
            "or no longer reach far enough."
        ),
    ] = field(default_factory=list)
    folder: Annotated[
        str, about("Where the check ran, relative to the root of the repository.")
    ] = field(default_factory=current_folder)
    file: Annotated[
        str | None,
        about(
            "Where the target is defined: its source, its program, "
            "or the isotrace.toml that lists a kernel or a program."
        ),
    ] = None
    limits: Annotated[
        list[Limit],
        about("What not_checked says, each with a stable code. Further codes may be added."),
    ] = field(default_factory=list)  # grows only through `add_limits`
    require_complete: Annotated[
        bool, about("Whether a limit whose code is not in allow_limits is a problem.")
    ] = False
    allow_limits: Annotated[list[str], about("The codes that were given to --allow-limit.")] = (
        field(default_factory=list)
    )
    causes: Annotated[list[Cause], about("Of the findings, in their order.")] = field(
        default_factory=list
    )
    declassified: Annotated[
        list[Declassified], about("Every [[target.declassify]] entry that was given.")
    ] = field(default_factory=list)
    source_lines: Annotated[
        dict[str, dict[str, str]],
        about("By file and line number: the text around findings, causes and their paths."),
    ] = field(default_factory=dict)
    hints: Annotated[
        list[str], about("Advice, such as how to get a library's names. It decides nothing.")
    ] = field(default_factory=list)
    refuted: Annotated[
        list[Finding], about("Those of taint that were proved to be no leak for the observer.")
    ] = field(default_factory=list)

    def __post_init__(self) -> None:
        given, coded = self.limits, {limit.text for limit in self.limits}
        uncoded = [Limit(LimitCode.UNCODED, text) for text in self.not_checked if text not in coded]
        self.limits = []
        self.add_limits(given + uncoded)

    def add_limits(self, limits: Iterable[Limit]) -> None:
        """Each once. Makes new lists, so a copy of this result is not changed."""
        self.limits = list(dict.fromkeys([*self.limits, *limits]))
        self.not_checked = [limit.text for limit in self.limits]

    def with_problems(self, problems: Sequence[str]) -> Self:
        """With a problem, nothing is clean."""
        observers: dict[str, View] = {
            name: {**seen, "verdict": "leak" if seen["verdict"] == "leak" else "inconclusive"}
            for name, seen in self.observers.items()
        }
        return replace(
            self,
            verdict="leak" if self.verdict == "leak" else "inconclusive",
            observers=observers,
            problems=[*self.problems, *problems],
        )

    def with_each_finding(self, changed: Callable[[Finding], Finding]) -> Self:
        return replace(
            self,
            findings=list(map(changed, self.findings)),
            finer_findings=list(map(changed, self.finer_findings)),
            refuted=list(map(changed, self.refuted)),
        )

    def by_cause(self) -> list[tuple[Cause | None, list[Finding]]]:
        """Each finding once. None is for those without a cause, as in the first release."""
        causes = {cause.id: cause for cause in self.causes}
        groups = grouped((f.cause if f.cause in causes else "", f) for f in self.findings)
        return [(causes.get(key or ""), findings) for key, findings in groups.items()]

    @property
    def cell(self) -> str:
        """Its job in words, if there is one."""
        return ", ".join(filter(None, (self.job or {}).values()))

    @property
    def title(self) -> str:
        return f"{self.target} [{self.cell}]" if self.cell else self.target

    @property
    def is_timing_alone(self) -> bool:
        return self.timing is not None and not self.observers

    @property
    def leaks_in_time(self) -> bool:
        by_method = self.methods.get("timing", {}).values()
        return "leak" in by_method or (self.verdict == "leak" and not self.findings)

    @property
    def leak_is_excused(self) -> bool:
        """Nothing ties a timing leak to a finding, so no baseline can vouch for one."""
        accepted = [finding.accepted is not None for finding in self.findings]
        if any(accepted) and not all(accepted):
            return False
        return self.expected == "leak" or (any(accepted) and not self.leaks_in_time)

    @property
    def leak_is_expected(self) -> bool:
        return self.expected == "leak" and self.leak_is_excused

    @property
    def status(self) -> ExitStatus:
        """LEAK stands for any verdict that is not the wanted one."""
        if self.verdict == "leak" and not self.leak_is_excused:
            return ExitStatus.LEAK
        if self.verdict not in ("clean", "leak") or self.problems:
            return ExitStatus.INCONCLUSIVE
        if self.differences or self.expected not in (None, "clean", self.verdict):
            return ExitStatus.LEAK
        return ExitStatus.CLEAN

    @property
    def passed(self) -> bool:
        return self.status == ExitStatus.CLEAN

    @property
    def outcome(self) -> str:
        """Such as 'clean', 'leak, accepted' or 'clean, but leak is expected'."""
        words: str = self.verdict
        if self.verdict == "leak" and self.leak_is_excused:
            words += ", as expected" if self.expected == "leak" else ", accepted"
            words += ", but the check is incomplete" if self.problems else ""
        elif self.verdict == "leak" and any(f.accepted is not None for f in self.findings):
            words += ", not all accepted"
        elif self.expected not in (None, self.verdict):
            return f"{words}, but {self.expected} is expected"
        return f"{words}, but a method or an observer differs" if self.differences else words


def exit_status(results: Iterable[Result | Verdict]) -> ExitStatus:
    """0 if there are results and all passed. A leak outranks inconclusive."""
    seen = {(r if isinstance(r, Result) else Result("", r)).status for r in results}
    if ExitStatus.LEAK in seen:
        return ExitStatus.LEAK
    return ExitStatus.CLEAN if seen == {ExitStatus.CLEAN} else ExitStatus.INCONCLUSIVE
