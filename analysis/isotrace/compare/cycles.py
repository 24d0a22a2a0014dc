"""What each target costs on this CPU. An emulator is never timed."""

import statistics
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from isotrace.bench import run_benchmark
from isotrace.build.target import BuildOptions, Target
from isotrace.build.toolchain import platform
from isotrace.host.errors import Inconclusive
from isotrace.kernels import parse_kernel
from isotrace.kernels.catalogue import DEFAULT_BITS
from isotrace.leakage.metadata import lanes_of
from isotrace.model.compare import Leakage
from isotrace.model.options import CheckOptions


class Entry(NamedTuple):
    target: Target
    options: CheckOptions
    leakage: Leakage


def add_cycles(entries: Sequence[Entry], seconds: float) -> None:
    """Kernels that are built alike take turns in one benchmark, so that noise meets them alike."""
    kernels: dict[BuildOptions, list[tuple[str, Leakage]]] = {}
    for target, options, leakage in entries:
        if not (built := platform(target.options)).is_host:
            leakage.not_checked.append(
                f"timing and cycles were not measured: {built.family} code is only emulated here"
            )
        elif target.kernel:
            build = replace(target.options, libs=(), sources=())
            kernels.setdefault(build, []).append((target.kernel, leakage))
        else:
            _time(target, leakage, seconds, options)
    for build, alike in kernels.items():
        _benchmark(alike, build, seconds)


def _benchmark(kernels: Sequence[tuple[str, Leakage]], build: BuildOptions, seconds: float) -> None:
    specs = [parse_kernel(kernel) for kernel, _ in kernels]
    sizes = [DEFAULT_BITS] if any("bits" not in spec.given for spec in specs) else []
    try:
        benchmark = run_benchmark([spec.text for spec in specs], sizes, seconds, build)
    except Inconclusive as error:
        for _, leakage in kernels:
            leakage.not_checked.append(f"cycles were not measured: {error}")
        return
    ticks = {row.kernel: row.ticks for row in benchmark.results}
    reasons = {row.kernel: row.reason for row in benchmark.not_measured}
    for kernel, leakage in kernels:
        leakage.cycles = ticks.get(kernel)
        if kernel in reasons:
            leakage.not_checked.append(f"cycles were not measured: {reasons[kernel]}")


def _time(target: Target, leakage: Leakage, seconds: float, options: CheckOptions) -> None:
    """The median for random secrets, which are the second class of each fixed comparison."""
    from isotrace.timing import time_target  # scipy is slow to import

    variables = dict(options.environment)
    result = time_target(
        target,
        seconds=seconds,
        seed=options.seed,
        environment=variables,
        timeout=options.timeout,
        publics=options.publics[:1],
    )
    timing = result.timing or {}
    medians = [
        entry["percentiles"][1][1]
        for entry in timing.get("comparisons", ())
        if entry["kind"] == "fixed" and entry["percentiles"]
    ]
    if not medians:
        leakage.not_checked.append(f"cycles were not measured: {'; '.join(result.problems)}")
        return
    ticks = statistics.median(medians) - timing["timer_overhead"] / timing["repeats"]
    leakage.cycles = max(1, round(ticks / lanes_of(leakage.metadata)))
