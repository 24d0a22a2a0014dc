"""From a seed to a plan: a source, a chain of links, a sink, and how to build and check them."""

import random
import re
from dataclasses import dataclass, replace
from string import Template

from soundness import tasks
from soundness.channels import AVX512, CHANNELS, LONG_STRETCH, Link
from soundness.platforms import PLATFORMS

STAGES = ("constructor", "setup", "prepare", "run")
SOURCES = ("argument", "classified", "random")
SINKS = ("branch", "address", "divide")
FEEDS = ("constant", "masked", "overwritten", "declassified", "same chain")  # of the twin's sink
CARRIERS = ("global", "tls", "heap")  # where the value waits between stages
COMPILERS = ("gcc", "gcc", "clang-14", "clang-19")
LEVELS = ("-O0", "-O1", "-O2", "-O2", "-O3", "-Os")

_VALGRIND_SHARE = 0.15  # on such short programs it costs four times what the emulator does
_TASKS_SHARE = 0.1
_AVX512_SHARE, _LONG_SHARE, _DEFAULT_OPTIONS_SHARE = 0.015, 0.025, 0.02
# At four instructions a round, just past what a check once cared to replay a second time.
_LONG_ROUNDS = {"emulator": 180_000, "valgrind": 2_450_000}


@dataclass(frozen=True)
class Step:
    channel: str
    link: Link
    stage: str
    body: str  # the link's, with every choice made
    is_inlined: bool
    gate: int  # the selector's bits that must be the witness's, if a declassified value is used
    host: str = ""  # one of tasks.HOSTS, unless the stage itself runs the link

    @property
    def name(self) -> str:
        return self.link.name + ("_rare" if self.gate.bit_count() > 1 else "")


@dataclass(frozen=True)
class Plan:
    """A secret is a value and a selector, 8 bytes each. Only the selector is ever declassified."""

    seed: int
    source: str
    source_stage: str
    steps: tuple[Step, ...]
    carrier: str
    sink: str
    feed: str
    value: int  # the witness's
    selector: int
    cc: str
    level: str
    is_tuned: bool  # the compiler may use AVX2 of its own accord
    tracer: str
    has_default_options: bool
    platform: str = ""  # one of PLATFORMS, or else x86-64
    sink_host: str = ""

    @property
    def extensions(self) -> set[str]:
        return {step.link.extension for step in self.steps}

    @property
    def cflags(self) -> tuple[str, ...]:
        if "avx512" in self.extensions:
            return (self.level, "-mavx2", "-mfma", "-mavx512f")
        if self.is_tuned or "avx2" in self.extensions:
            return (self.level, "-mavx2", "-mfma", "-mbmi2")
        return (self.level, "-msse4.2") if "sse4" in self.extensions else (self.level,)

    @property
    def witnesses(self) -> tuple[bytes, bytes]:
        """The first sets off the sink and the second does not. They declassify the same."""
        first, second = (
            (self.selector << 64 | value).to_bytes(16, "little")
            for value in (self.value, self.value ^ 0x0123456789ABCDEF)
        )
        return first, second

    def __str__(self) -> str:
        steps = (f"{step.name} ({step.stage} {step.host}".rstrip() + ")" for step in self.steps)
        chain = " > ".join([f"{self.source} ({self.source_stage})", *steps, self.sink])
        chain += f" {self.sink_host}".rstrip()
        return f"{chain}; twin: {self.feed}; {self.cc} {self.level}, {self.tracer}"


def plan_for(seed: int) -> Plan:
    plan, draw = _plan_of_one_thread(seed), random.Random(f"soundness tasks {seed}")
    is_long = any(step.link is LONG_STRETCH for step in plan.steps)
    if draw.random() >= _TASKS_SHARE or "avx512" in plan.extensions or is_long:
        return plan
    steps = [*plan.steps]
    for link in draw.choices(tasks.LINKS, k=draw.randint(0, 2)):
        at = draw.randrange(len(steps))
        steps.insert(at, _step(draw, "tasks", link, steps[at].stage, "valgrind"))
    hosts = ("", *tasks.HOSTS)
    steps = [replace(step, host=draw.choice(hosts)) for step in steps]
    return replace(plan, steps=tuple(steps), sink_host=draw.choice(hosts), tracer="valgrind")


def _plan_of_one_thread(seed: int) -> Plan:
    draw = random.Random(f"soundness {seed}")
    has_avx512, is_long = draw.random() < _AVX512_SHARE, draw.random() < _LONG_SHARE
    is_emulated = has_avx512 or draw.random() >= _VALGRIND_SHARE
    tracer = "emulator" if is_emulated else "valgrind"
    source = "argument" if has_avx512 else draw.choices(SOURCES, (3, 1, 1))[0]
    source_stage = draw.choice(STAGES[2:] if source == "argument" else STAGES)

    channels = draw.choices(list(CHANNELS), (3, 4, 3, 2, 2, 1, 2, 3), k=draw.randint(1, 5))
    if is_long:  # it is the second look at a declassified value that a budget would save
        channels.append("declassified")
    links = [(channel, draw.choice(CHANNELS[channel])) for channel in channels]
    if has_avx512:
        channel = draw.choice(list(AVX512))
        links.append((channel, draw.choice(AVX512[channel])))
    draw.shuffle(links)
    later = STAGES[STAGES.index(source_stage) :]
    stages = sorted(draw.choices([*later, "run"], k=len(links)), key=STAGES.index)
    placed = [(channel, link, stage) for (channel, link), stage in zip(links, stages, strict=True)]
    if is_long:
        placed.insert(len(stages) - stages.count("run"), ("long stretch", LONG_STRETCH, "run"))

    return Plan(
        seed,
        source,
        source_stage,
        tuple(_step(draw, *place, tracer) for place in placed),
        carrier=draw.choice(CARRIERS),
        sink=draw.choice(SINKS),
        feed=draw.choice(FEEDS),
        value=draw.getrandbits(64),
        selector=draw.getrandbits(64),
        cc=draw.choice(COMPILERS),
        level=draw.choice(LEVELS),
        is_tuned=draw.random() < 0.25,
        tracer=tracer,
        has_default_options=draw.random() < _DEFAULT_OPTIONS_SHARE,
    )


def foreign_plan(seed: int, name: str) -> Plan:
    """The stages and the sink of that seed's plan, with links that the platform can build."""
    plan, platform = _plan_of_one_thread(seed), PLATFORMS[name]
    draw, steps = random.Random(f"soundness {name} {seed}"), []
    for step in plan.steps:
        channel = step.channel
        if channel not in platform.channels:
            channel = draw.choice(list(platform.channels))
        steps.append(
            _step(draw, channel, draw.choice(platform.channels[channel]), step.stage, "emulator")
        )
    plan = replace(
        plan,
        steps=tuple(steps),
        cc=draw.choice(platform.compilers),
        platform=name,
        is_tuned=False,
        tracer="auto",
    )
    if platform.is_bare:
        source = "classified" if plan.source == "random" else plan.source
        return replace(plan, source=source, carrier="global")
    return plan


def _step(draw: random.Random, channel: str, link: Link, stage: str, tracer: str) -> Step:
    size = draw.choice((8, 13, 24, 40, 100, 300, 1100, 3000))
    numbers = {
        "number": f"{draw.getrandbits(64):#x}ull",
        "odd": f"{draw.getrandbits(64) | 1:#x}ull",
        "turn": draw.randint(1, 63),
        "size": size,
        "at": draw.randint(0, size - 8),
        "rounds": _LONG_ROUNDS[tracer],
    }
    chosen = re.sub("«(.*?)»", lambda found: draw.choice(found[1].split("|")), link.body)
    gate = 0
    if channel == "declassified":
        gate = draw.choice((1, 1, 2**40 - 1)) << draw.randrange(24)
    return Step(
        channel, link, stage, Template(chosen).substitute(numbers), draw.random() < 0.5, gate
    )
