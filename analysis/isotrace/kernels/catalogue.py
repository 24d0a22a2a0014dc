"""The kernels' names, parts and limits. A test holds these to the C library's own."""

from dataclasses import dataclass, replace
from typing import Literal

Secret = Literal["exponent", "all"]

DEFAULT_BITS = 1024
MAX_MODULUS_BITS = 4096
MAX_OPERAND_BITS = 65536
MAX_WINDOW = 7

SCHEDULES = ("fixed", "gueron", "sweep", "sliding")
LAYOUTS = ("plain", "byte", "word", "dword", "qword", "masked")
FORMS = ("auto", "portable", "adx")  # of the one-lane Almost Montgomery multiplier
MULTIPLIERS = (
    *FORMS,
    *("sos", "cios", "generic", "fips", "bps", "redc", "folding", "direct", "barrett"),
)
SETUPS = ("scalar", "vector")
RSA_FORMS = ("interleaved", "sequential", "verified")


@dataclass(frozen=True)
class Kernel:
    name: str
    description: str
    window: int | None  # the default; None for a kernel without windows
    layout: str | None
    secret: Secret = "exponent"  # the default
    schedule: str = "fixed"
    multiplier: str | None = None  # None for the fastest form
    lanes: int = 1
    cpu: str | None = None  # the feature set that it needs
    setup: str = "scalar"  # the default
    digits: Literal["fma", "ifma"] | None = None  # what multiplies them, unless residues are limbs


def _silent(name: str, description: str) -> Kernel:
    """`mask` with the multiplier of this name."""
    return Kernel(name, description, 5, "masked", "all", multiplier=name)


def _vector(
    name: str,
    description: str,
    multiplier: str,
    lanes: int = 8,
    cpu: str = "avx512",
    setup: str = "scalar",
) -> Kernel:
    return Kernel(name, description, 5, "masked", "all", "fixed", multiplier, lanes, cpu, setup)


def _on_digits(name: str, description: str, multiplier: str, lanes: int) -> Kernel:
    kernel = _vector(name, description, multiplier, lanes, "avx2" if "avx2" in name else "avx512")
    return replace(kernel, digits="ifma" if "ifma" in name else "fma")


def _direct(name: str, description: str) -> Kernel:
    return Kernel(name, description, 1, "plain", schedule="sliding", multiplier=name)


KERNELS = {
    kernel.name: kernel
    for kernel in (
        Kernel(
            "naive",
            "square-and-multiply; branches on every exponent bit",
            None,
            None,
            schedule="binary",
        ),
        Kernel("byte-scatter", "table scattered in bytes (OpenSSL 1.0.0)", 5, "byte"),
        Kernel("word-scatter", "table scattered in 16-bit words (Gopal et al.)", 5, "word"),
        Kernel("dword-scatter", "table scattered in 32-bit dwords (Gueron)", 4, "dword"),
        Kernel("mask", "reads the whole table through masks (Granlund)", 5, "masked", "all"),
        _vector("bps-avx512", "masked table and Block Product Scanning (Buhrow et al.)", "avx512"),
        Kernel(
            "gueron", "dwords, and even entries by squaring (Gueron)", 4, "dword", schedule="gueron"
        ),
        Kernel(
            "folding",
            "two-step folding and Karatsuba (Gopal et al.)",
            5,
            "word",
            multiplier="folding",
        ),
        Kernel("table", "fixed window over a plain table (Granlund)", 5, "plain"),
        Kernel("sliding", "sliding window (Granlund)", 5, "plain", schedule="sliding"),
        Kernel("always", "multiplies at every bit, by 1 or by the base (Granlund)", None, "plain"),
        _silent("redc", "masked table, but a textbook REDC with three leaks (Granlund)"),
        Kernel(
            "sweep", "one masked pass serves three windows (Granlund)", 5, "masked", "all", "sweep"
        ),
        _direct("direct", "redundant-digit division, for small public exponents (Tang)"),
        _direct("barrett", "Barrett's reduction (Tang's baseline)"),
        _silent("sos", "Separated Operand Scanning: word-by-word Montgomery (Gueron)"),
        _silent("cios", "Coarsely Integrated Operand Scanning (Buhrow's baseline)"),
        _silent("fips", "Finely Integrated Product Scanning (Buhrow's baseline)"),
        _silent("bps", "Block Product Scanning in one lane (Buhrow et al.)"),
        _vector("fips-avx512", "fips in lanes (Buhrow's baseline)", "avx512_fips"),
        _vector(
            "bps-avx512x16",
            "bps by even and odd passes (Buhrow et al.)",
            "avx512x16",
            16,
            setup="vector",
        ),
        _on_digits(
            "bps-avx2", "masked table and block products of 49-bit digits by FMA", "avx2", 4
        ),
        _on_digits("bps-avx512fma", "the method of bps-avx2 in AVX-512", "avx512_fma", 8),
        _on_digits(
            "bps-ifma", "masked table and block products of 52-bit digits by IFMA", "ifma", 8
        ),
        _on_digits("spread-avx2", "one number spread over a vector, by FMA", "spread_avx2", 1),
        _on_digits("spread-ifma", "one number spread over a vector, by IFMA", "spread_ifma", 1),
        _on_digits("spread-avx2x2", "spread-avx2 for two numbers", "spread_avx2x2", 2),
        _on_digits("spread-ifmax2", "spread-ifma for two numbers", "spread_ifmax2", 2),
    )
}


def is_kernel(text: str) -> bool:
    """Whether the text names a kernel, whatever its parameters."""
    return text.partition(":")[0] in KERNELS
