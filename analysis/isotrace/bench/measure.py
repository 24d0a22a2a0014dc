"""Running the bench driver, once for each size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from isotrace.arch.x86_64.cpu import host_supports
from isotrace.bench.requests import (
    chain_request,
    jobs_in_power,
    limit_request,
    peer_chain_request,
    peer_request,
    power_request,
)
from isotrace.build import toolchain
from isotrace.build.target import BuildOptions
from isotrace.host import process
from isotrace.host.cpu_name import host_name
from isotrace.host.errors import Inconclusive, UsageError
from isotrace.kernels.catalogue import KERNELS
from isotrace.kernels.library import driver_program
from isotrace.kernels.spec import KernelSpec, check_bits, check_rsa_bits, parse_kernel
from isotrace.model.bench import (
    CHAIN_PEER,
    CHAINS,
    LIMITS,
    PEER_FUNCTIONS,
    PEERS,
    RSA_PEER,
    SPECIALIST_BITS,
    SPECIALISTS,
    Benchmark,
    Measurement,
    Method,
    NotMeasured,
    chain_name,
    summarise,
)

DEFAULT_SIZES = (512, 1024, 2048)
DEFAULT_SECONDS = 1.5

_SOURCES = (
    "harness/bench.c",
    "harness/kernels/contender_kernel.c",
    "harness/kernels/contender_openssl.c",
    "harness/kernels/contender_openssl_pair.c",
    "harness/kernels/contender_openssl_rsa.c",
    "harness/kernels/contender_gmp.c",
    "harness/kernels/contender_limit.c",
    "harness/kernels/libcrypto.c",
)


@dataclass(frozen=True)
class Samples:
    """One run of the driver. Each maps the names of requests."""

    ticks: dict[str, list[float]]  # for one job, round by round
    details: dict[str, str]
    absent: dict[str, str]  # the reason


def run_benchmark(
    kernels: Sequence[str] = (),
    sizes: Sequence[int] = (),
    seconds: float = DEFAULT_SECONDS,
    options: BuildOptions | None = None,
    *,
    method: Method = "paired",
    iterations: int = 0,
    exponent: int | None = None,
) -> Benchmark:
    """Times the kernels (by default all) and the peers for about `seconds` at each size.

    A kernel that has a `bits` parameter is timed at that size only. With Gueron's method,
    `iterations` other than 0 takes the place of `seconds`.
    """
    options = options or BuildOptions()
    texts = dict.fromkeys(kernels or KERNELS)
    specs = [parse_kernel(text) for text in texts if text not in (*PEER_FUNCTIONS, *LIMITS)]
    limits = [text for text in texts if text in LIMITS]
    plan = _plan(specs, [check_bits(bits) for bits in sizes])
    peers = _peers(plan, exponent)
    if limits and RSA_PEER in peers:
        raise UsageError("a limit is that of one power: time it apart from kernels with rsa=")
    program = bench_program(options)

    results: list[Measurement] = []
    not_measured: list[NotMeasured] = []
    for bits, chosen in plan.items():
        reasons = _obstacles(chosen, limits)
        runnable = [spec for spec in chosen if spec.text not in reasons]
        rows = {spec.text: power_request(spec, bits, exponent) for spec in runnable}
        rows |= {name: limit_request(name) for name in limits if name not in reasons}
        specialists = [name for name in SPECIALISTS if name in texts or bits == SPECIALIST_BITS]
        for peer in peers if RSA_PEER in peers else (*peers, *specialists):
            rows[peer] = peer_request(peer, bits, exponent)
        requests = rows | ({} if RSA_PEER in peers else _chain_requests(runnable, bits))
        samples = take_samples(program, requests, seconds, method=method, iterations=iterations)
        ticks = samples.ticks
        for name in ticks.keys() & limits:  # the driver times its small jobs, and not a whole power
            ticks[name] = [t * jobs_in_power(name, bits, exponent) for t in ticks[name]]
        results += [
            summarise(name, bits, samples.details[name], ticks, method)
            for name in rows
            if name in ticks
        ]
        reasons |= {name: why for name, why in samples.absent.items() if name in rows}
        not_measured += [NotMeasured(name, bits, why) for name, why in reasons.items()]
    compiler = toolchain.compiler_version(options.cc)
    return Benchmark(host_name(), compiler, results, not_measured, method, exponent)


def bench_program(options: BuildOptions) -> Path:
    return driver_program("bench", _SOURCES, options, ["dl"])


def take_samples(
    program: Path,
    requests: Mapping[str, str],
    seconds: float,
    *,
    method: Method = "paired",
    iterations: int = 0,
    environment: Mapping[str, str] | None = None,
) -> Samples:
    """Runs the driver on a request line for each name."""
    done = process.run(
        [program, str(seconds), *([str(iterations)] if method == "gueron" else [])],
        feed="".join(requests.values()).encode(),
        timeout=None if iterations else seconds + 600,
        environment=environment,
    )
    if done.status != 0:
        raise done.failure("the benchmark")

    lines = [line.partition(" ") for line in done.stdout.splitlines()]
    details, absent = {}, {}
    for name, (outcome, _, text) in zip(requests, lines[: len(requests)], strict=True):
        if outcome == "ready":
            details[name] = text
        elif outcome == "absent":
            absent[name] = text
        else:
            raise Inconclusive(f"{name} gave a wrong result at {text} bits")
    rounds = [text.split() for _, _, text in lines[len(requests) :]]
    ticks = {name: [float(row[i]) for row in rounds] for i, name in enumerate(details)}
    return Samples(ticks, details, absent)


def _obstacles(specs: Sequence[KernelSpec], limits: Sequence[str]) -> dict[str, str]:
    """Why those that cannot be timed cannot."""
    missing = {spec.text: cpu for spec in specs if (cpu := spec.missing_cpu)}
    missing |= {name: LIMITS[name] for name in limits if not host_supports(LIMITS[name])}
    return {name: f"this CPU lacks {cpu}" for name, cpu in missing.items()} | {
        spec.text: "exponent_bits= is for checks; see --exponent"
        for spec in specs
        if "exponent_bits" in spec.given
    }


def _chain_requests(specs: Sequence[KernelSpec], bits: int) -> dict[str, str]:
    requests = {}
    for operation in CHAINS:
        for spec in specs:
            requests[chain_name(spec.text, operation)] = chain_request(spec, bits, operation)
        requests[chain_name(CHAIN_PEER, operation)] = peer_chain_request(bits, operation)
    return requests


def _plan(specs: Sequence[KernelSpec], sizes: Sequence[int]) -> dict[int, list[KernelSpec]]:
    """The kernels to time at each size, smallest first."""
    own_sizes = [spec.bits for spec in specs if "bits" in spec.given]
    all_have_sizes = 0 < len(own_sizes) == len(specs)
    shared = sizes or (() if all_have_sizes else DEFAULT_SIZES)
    return {
        bits: [spec for spec in specs if bits in ([spec.bits] if "bits" in spec.given else shared)]
        for bits in sorted({*shared, *own_sizes})
    }


def _peers(plan: Mapping[int, Sequence[KernelSpec]], exponent: int | None) -> Sequence[str]:
    """Those that do the same work as the kernels."""
    is_rsa = {spec.rsa is not None for specs in plan.values() for spec in specs}
    if True not in is_rsa:
        return list(PEERS)
    if False in is_rsa:
        raise UsageError("kernels with rsa= do other work than those without: time them apart")
    if exponent:
        raise UsageError("kernels with rsa= take their exponents from the key")
    for bits in plan:
        check_rsa_bits(bits)
    return [RSA_PEER]
