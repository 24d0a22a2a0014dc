"""What a benchmark found, and the statistics that lead there from its samples."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from isotrace.model.papers import Ratio
from isotrace.model.stored import as_document

Method = Literal["paired", "gueron"]

PEERS = {"openssl": "BN_mod_exp_mont_consttime", "gmp-sec": "mpn_sec_powm", "gmp": "mpz_powm"}
RSA_PEER = "openssl-rsa"  # in their place, for kernels with rsa=
AVX2_PEER, PAIR_PEER = "openssl-avx2", "openssl-x2"
SPECIALIST_BITS = 1024  # the size at which those two are timed unless they are named
SPECIALISTS = {
    AVX2_PEER: "BN_mod_exp_mont_consttime with ADX hidden",
    PAIR_PEER: "BN_mod_exp_mont_consttime_x2",
}
PEER_FUNCTIONS = {**PEERS, **SPECIALISTS, RSA_PEER: "RSA_private_decrypt"}
CHAIN_PEER = "openssl"  # the only one whose Montgomery multiplication can be called alone

# Each limit (bench/requests.py) is named in place of a kernel, and needs this feature set.
LIMITS = {"adx-limit": "adx", "avx2-limit": "avx2"}

CHAINS = ("products", "squares")
CHAIN_LENGTH = 64  # as in harness/kernels/batch.h


@dataclass(frozen=True)
class Measurement:
    kernel: str  # as the user wrote it, or a peer's name
    bits: int
    ticks: int  # for one exponentiation: the median, or by Gueron's method the least mean
    spread: float  # the interquartile range over the median
    speedup: dict[str, float]  # over each peer that was measured; above 1 is faster
    rounds: int
    detail: str  # a kernel's multiplier, or a peer's version
    multiply_ticks: float | None = None  # for one modular multiplication, by the same statistic
    square_ticks: float | None = None


@dataclass(frozen=True)
class NotMeasured:
    kernel: str
    bits: int
    reason: str


@dataclass(frozen=True)
class Benchmark:
    cpu: str
    compiler: str
    results: list[Measurement]
    not_measured: list[NotMeasured]
    method: Method = "paired"
    exponent: int | None = None  # None for a random one of full length

    def to_json(self) -> dict[str, Any]:
        return as_document("bench", self)


def summarise(
    name: str,
    bits: int,
    detail: str,
    samples: Mapping[str, Sequence[float]],
    method: Method = "paired",
) -> Measurement:
    """`samples` holds every contender's ticks, round by round."""
    own = samples[name]
    lower, median, upper = statistics.quantiles(own, method="inclusive")
    spread = round((upper - lower) / median, 4)
    peers = {peer: samples[peer] for peer in PEER_FUNCTIONS if peer in samples}
    if method == "gueron":
        ticks = min(own)
        speedup = {peer: round(min(theirs) / ticks, 4) for peer, theirs in peers.items()}
    else:
        ticks = median  # ratios within a round cancel what slows the whole machine for a while
        speedup = {peer: round(Ratio.of(theirs, own).value, 4) for peer, theirs in peers.items()}
    typical = min if method == "gueron" else statistics.median
    chains = (samples.get(chain_name(name, operation)) for operation in CHAINS)
    steps = (round(typical(chain) / CHAIN_LENGTH, 1) if chain else None for chain in chains)
    return Measurement(name, bits, round(ticks), spread, speedup, len(own), detail, *steps)


def chain_name(name: str, operation: str) -> str:
    """Among the samples, that of a chain of this contender's products or squares."""
    return f"{name} {operation}"
