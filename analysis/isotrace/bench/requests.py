"""What the bench driver is asked to time: requests whose jobs end with their right results."""

import math
import random
from functools import cache

from isotrace.kernels.execute import Job
from isotrace.kernels.library import kernel_request, request_line
from isotrace.kernels.rsa import rsa_numbers, sample_jobs
from isotrace.kernels.spec import KernelSpec
from isotrace.model.bench import CHAIN_LENGTH, CHAIN_PEER, PAIR_PEER, RSA_PEER

_CHAIN_EXPONENTS = {"products": CHAIN_LENGTH + 1, "squares": 1 << CHAIN_LENGTH}
_PRODUCTS_IN_JOB = 1024  # as in harness/kernels/contender_limit.c
_WINDOW = 5


def power_request(spec: KernelSpec, bits: int, exponent: int | None = None) -> str:
    """A job for each lane. By default the exponent has the full length."""
    if spec.rsa:
        return kernel_request(spec, _rsa_jobs(bits, spec.jobs_in_batch))
    return kernel_request(spec, _jobs(bits, spec.jobs_in_batch, exponent))


def chain_request(spec: KernelSpec, bits: int, operation: str) -> str:
    """CHAIN_LENGTH `products` or `squares` in each lane, and nothing else."""
    numbers = _jobs(bits, spec.jobs_in_batch, _CHAIN_EXPONENTS[operation])
    return kernel_request(spec, numbers, operation)


def peer_request(peer: str, bits: int, exponent: int | None = None) -> str:
    if peer == RSA_PEER:
        return request_line(f"{peer},rsa=verified", 0, "auto", _rsa_jobs(bits, 1))
    return request_line(peer, 0, "auto", _jobs(bits, 2 if peer == PAIR_PEER else 1, exponent))


def peer_chain_request(bits: int, operation: str) -> str:
    numbers = _jobs(bits, 1, _CHAIN_EXPONENTS[operation])
    return request_line(f"{CHAIN_PEER},operation={operation}", 0, "auto", numbers)


def sample_job(bits: int, lane: int) -> Job:
    """The same on every run. All three operands have the full length."""
    generator = random.Random(f"{bits}/{lane}")
    top_bit = 1 << (bits - 1)
    base, modulus = sorted(generator.getrandbits(bits) | top_bit | 1 for _ in range(2))
    return Job(base, generator.getrandbits(bits) | top_bit, modulus)


def _jobs(bits: int, count: int, exponent: int | None) -> list[bytes]:
    return [number for lane in range(count) for number in _job(bits, lane, exponent)]


@cache
def _job(bits: int, lane: int, exponent: int | None) -> tuple[bytes, ...]:
    base, full_exponent, modulus = sample_job(bits, lane)
    exponent = exponent or full_exponent
    return (
        base.to_bytes(bits // 8),
        exponent.to_bytes((exponent.bit_length() + 7) // 8),
        modulus.to_bytes(bits // 8),
        pow(base, exponent, modulus).to_bytes(bits // 8),
    )


def _rsa_jobs(bits: int, count: int) -> list[bytes]:
    return [
        number
        for job, result in zip(*sample_jobs(bits, count), strict=True)
        for number in (*rsa_numbers([job], bits), result.to_bytes(bits // 8))
    ]


def limit_request(name: str) -> str:
    return request_line(name, 0, "auto", [b""] * 4)


def jobs_in_power(name: str, bits: int, exponent: int | None) -> float:
    """For an exponentiation that is nothing but its multiplier's inner loop: the products of
    schoolbook multiplication and Montgomery's reduction, in a fixed window."""
    blocks = math.ceil(bits / 512)
    length = 8 * blocks if name == "adx-limit" else math.ceil(10.5 * blocks)
    reduction = length * (length + 1)
    steps = math.ceil((exponent.bit_length() if exponent else bits) / _WINDOW) - 1
    squares = _WINDOW * steps * (length * (length + 1) // 2 + reduction)
    products = (steps + (1 << _WINDOW) - 2) * (length * length + reduction)
    return (squares + products) / _PRODUCTS_IN_JOB
