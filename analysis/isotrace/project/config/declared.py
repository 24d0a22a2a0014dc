"""Every setting, declared once for isotrace.toml, the command line and Python.

The defaults are those of BuildOptions and CheckOptions.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from typing import Annotated, Literal, NamedTuple, TypedDict, get_args, get_origin

from isotrace.model.options import METHODS
from isotrace.project.config import kinds
from isotrace.project.config.kinds import Kind

File = str | PathLike[str]
Files = File | Sequence[File]
Words = Files  # a text is split as a shell would split it
Values = File | bytes | Sequence[File | bytes]  # bytes, hex, or files and folders of them

# Of one architecture's sets, each named one holds those before it.
CPUS = ("host", "baseline", "avx2", "adx", "avx512", "neon", "crypto", "sha3")
MAX_SEED = 2**63 - 1
MAX_SECRETS = 100_000
MAX_SOLVER_STEPS = 10**9


class Setting(NamedTuple):
    help: str = ""  # without it there is no flag
    kind: Kind = kinds.SWITCH  # that of a Literal follows from its values
    flag: str = ""  # if it is not named as the key
    field: str = ""  # of CheckOptions, likewise
    # Where a more specific value goes in a list, so that it wins. Otherwise it replaces the list.
    adds: Literal["", "first", "last"] = ""
    is_path: bool = False


_inputs = partial(Setting, kind=kinds.SEVERAL_BYTES, adds="last", is_path=True)


class _Build(TypedDict, total=False):
    cc: Annotated[File, Setting("Compiler for the target.", kinds.NAME)]
    sources: Annotated[
        Files,
        Setting(
            "A further C, C++ or assembly file of the target.",
            kinds.NAMES,
            flag="source",
            adds="first",
            is_path=True,
        ),
    ]
    include: Annotated[Files, Setting(kind=kinds.NAMES, adds="first", is_path=True)]
    defines: Annotated[Mapping[str, str | int] | Sequence[str], Setting(kind=kinds.MACROS)]
    cflags: Annotated[Words, Setting("Compiler flags, after -O2.", kinds.FLAGS, adds="last")]
    libs: Annotated[Words, Setting("Libraries and linker flags.", kinds.FLAGS, adds="first")]
    sysroot: Annotated[
        File,
        Setting(
            "The folder that holds another architecture's libraries.", kinds.NAME, is_path=True
        ),
    ]


class _Cargo(TypedDict, total=False):
    features: Annotated[
        Sequence[str], Setting("Features of a Cargo package.", kinds.FEATURES, adds="last")
    ]
    default_features: Annotated[bool, Setting("Its default features.  [default: on]")]
    triple: Annotated[
        str,
        Setting(
            "Rust's name for the architecture to build it for.",
            kinds.NAME._replace(option={"metavar": "TRIPLE"}),
            flag="target",
        ),
    ]


class _Verdict(TypedDict, total=False):
    observer: Annotated[
        Literal["byte", "bank", "line", "page"],
        Setting("The finest address grain that the attacker sees."),
    ]
    checks: Annotated[
        Sequence[str],
        Setting("Any of taint, trace and timing.", kinds.choices("LIST", METHODS), field="methods"),
    ]
    strict: Annotated[bool, Setting("Also report conditional moves on a secret.")]
    expect: Annotated[
        Literal["clean", "leak"], Setting("The verdict that passes.  [default: clean]")
    ]
    secrets: Annotated[
        int,
        Setting(
            "How many secrets to generate.",
            kinds.integer(2, MAX_SECRETS),
            field="generated_secrets",
        ),
    ]
    seconds: Annotated[
        float, Setting("Limit for the timing check.", kinds.SECONDS, field="timing_seconds")
    ]
    baseline: Annotated[File, Setting(kind=kinds.NAME, is_path=True)]
    says: Annotated[Mapping[str, str | int], Setting(kind=kinds.LABELS)]
    declassify: Annotated[
        Sequence[Mapping[str, str | int]], Setting(kind=kinds.ENTRIES, adds="last")
    ]


class _Limits(TypedDict, total=False):
    latency: Annotated[
        Literal["basic", "vendor"],
        Setting(
            "Whose secret operands are findings. basic: divides and square roots; vendor: all "
            "instructions outside the maker's list of data-independent ones."
        ),
    ]
    solver_steps: Annotated[
        int,
        Setting(
            "The solver's budget for settling suspected findings; 0 does without it.",
            kinds.integer(0, MAX_SOLVER_STEPS),
        ),
    ]
    require_complete: Annotated[bool, Setting("Make anything that was not checked inconclusive.")]
    allow_limits: Annotated[
        Sequence[str],
        Setting(
            "A limit that does not count against --require-complete.",
            kinds.LIMIT_CODES,
            flag="allow-limit",
            adds="last",
        ),
    ]


class _Run(TypedDict, total=False):
    secret: Annotated[
        Values, _inputs("A secret of your own, or a file or folder of them.", field="secrets")
    ]
    public: Annotated[
        Values, _inputs("Public inputs to use instead of generated ones.", field="publics")
    ]
    public_bits: Annotated[
        File | bytes, Setting("A mask of the secret's public bits.", kinds.BYTES, is_path=True)
    ]
    environment: Annotated[
        Mapping[str, File | int],
        Setting("A variable for the target's process.", kinds.VARIABLES, flag="env"),
    ]
    cpu: Annotated[
        Sequence[str],
        Setting(
            f"CPU features to show: {', '.join(CPUS)}. The default is host.",
            kinds.choices("SET,...", CPUS, may_repeat=True),
            field="cpus",
        ),
    ]
    tracer: Annotated[
        Literal["auto", "valgrind", "emulator", "pin"],
        Setting("The engine. auto: Valgrind, or the emulator for code that it cannot run."),
    ]
    random: Annotated[
        Literal["public", "secret"],
        Setting("What the randomness that the target draws counts as.  [default: public]"),
    ]
    timeout: Annotated[
        float,
        Setting(
            "Limit for the set-up, for each run and for each analysis of a run.", kinds.SECONDS
        ),
    ]
    seed: Annotated[int, Setting("Seed of the random secrets.", kinds.integer(0, MAX_SEED))]


class Settings(_Build, _Verdict, _Limits, _Run, _Cargo):
    """The keys of isotrace.toml; see docs/configuration.md."""


def _declared(hint: object, setting: Setting) -> Setting:
    is_choice = get_origin(hint) is Literal
    return setting._replace(kind=kinds.choice(*get_args(hint))) if is_choice else setting


SETTINGS = {key: _declared(*get_args(hint)) for key, hint in Settings.__annotations__.items()}
BUILD_KEYS, LIMIT_KEYS, RUN_KEYS = (tuple(one.__annotations__) for one in (_Build, _Limits, _Run))
CARGO_KEYS = tuple(_Cargo.__annotations__)
