"""Reading a kernel with parameters, such as `dword-scatter:w=5,bits=1024`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar, get_args

from isotrace.arch.x86_64.cpu import host_supports
from isotrace.host.errors import UsageError
from isotrace.host.wording import closest
from isotrace.kernels import catalogue
from isotrace.kernels.catalogue import FORMS, KERNELS, MAX_MODULUS_BITS, MAX_WINDOW, Kernel, Secret

_MIN_RSA_BITS = 64

_Choice = TypeVar("_Choice", bound=str)


@dataclass(frozen=True)
class KernelSpec:
    text: str  # as the user wrote it
    kernel: Kernel
    window: int
    bits: int
    secret: Secret
    multiplier: str
    schedule: str
    layout: str | None
    setup: str
    rsa: str | None
    given: frozenset[str]  # the parameters that the text sets
    exponent_bits: int  # of a target's secret exponent

    @property
    def description(self) -> str:
        """The catalogue's, unless a parameter has replaced a part that it may speak of."""
        return "" if self.given & {"layout", "schedule", "multiplier"} else self.kernel.description

    @property
    def form(self) -> str:
        """Of the one-lane Almost Montgomery multiplier, which may be only a helper."""
        return self.multiplier if self.multiplier in FORMS else "auto"

    @property
    def cpus(self) -> list[str]:
        """The feature sets that it needs."""
        return list(filter(None, (self.kernel.cpu, "adx" if self.multiplier == "adx" else None)))

    @property
    def missing_cpu(self) -> str | None:
        """One that the host lacks. Unlike the C library, this honours ISOTRACE_HIDE_CPU."""
        needed = [*self.cpus, *["ifma"] * (self.kernel.digits == "ifma")]
        return next((cpu for cpu in needed if not host_supports(cpu)), None)

    @property
    def parts(self) -> dict[str, str]:
        """The members of the C library's isotrace_parts that name what the kernel combines."""
        parts = {"schedule": self.schedule}
        if self.layout:
            parts["layout"] = self.layout
        if self.multiplier != "auto" and not self.kernel.cpu:
            parts["multiplier"] = self.multiplier
        return parts

    @property
    def jobs_in_batch(self) -> int:
        """How many fill the lanes. A job of RSA has two halves, but one verification."""
        is_paired = self.rsa == "interleaved"
        return max(1, self.kernel.lanes // 2) if is_paired else self.kernel.lanes


def parse_kernel(text: str) -> KernelSpec:
    name, colon, rest = text.partition(":")
    if name not in KERNELS:
        raise UsageError(f"unknown kernel '{name}'. {_advice(name, KERNELS, 'The kernels are')}")
    kernel = KERNELS[name]
    try:
        return _combine(text, kernel, _parameters(kernel, rest.split(",") if colon else []))
    except UsageError as error:
        raise UsageError(f"{text}: {error}") from None


def check_bits(bits: int) -> int:
    """The size of a target's or a benchmark's numbers, if it is a valid one."""
    if bits % 8 or not 8 <= bits <= MAX_MODULUS_BITS:
        raise UsageError(f"bits must be a multiple of 8 from 8 to {MAX_MODULUS_BITS}, not {bits}")
    return bits


def check_rsa_bits(bits: int) -> None:
    if bits % 16 or bits < _MIN_RSA_BITS:
        raise UsageError(
            f"with rsa=, bits must be a multiple of 16 from {_MIN_RSA_BITS}, not {bits}"
        )


def _combine(text: str, kernel: Kernel, values: dict[str, str]) -> KernelSpec:
    def chosen(key: str, choices: Sequence[str]) -> str | None:
        return _choice(key, values[key], choices) if key in values else None

    bits = (
        check_bits(_integer("bits", values["bits"])) if "bits" in values else catalogue.DEFAULT_BITS
    )
    spec = KernelSpec(
        text,
        kernel,
        _window(values["w"]) if "w" in values else kernel.window or 1,
        bits,
        _choice("secret", values.get("secret", kernel.secret), get_args(Secret)),
        chosen("multiplier", FORMS if kernel.cpu else catalogue.MULTIPLIERS) or "auto",
        chosen("schedule", catalogue.SCHEDULES) or kernel.schedule,
        chosen("layout", catalogue.LAYOUTS) or kernel.layout,
        chosen("setup", catalogue.SETUPS) or kernel.setup,
        chosen("rsa", catalogue.RSA_FORMS),
        frozenset(values),
        _exponent_bits(values["exponent_bits"], bits) if "exponent_bits" in values else bits,
    )
    if spec.schedule == "sweep" and spec.layout != "masked":
        raise UsageError(f"schedule=sweep needs layout=masked, not {spec.layout}")
    if spec.schedule == "sliding" and kernel.cpu:
        raise UsageError("schedule=sliding needs a kernel with one lane and no vectors")
    if spec.rsa:
        check_rsa_bits(spec.bits)
        if "setup" in values:
            raise UsageError("with rsa=, a key is always set up in the kernel's lanes")
        if "exponent_bits" in values:
            raise UsageError("with rsa=, an exponent is as long as its prime")
    return spec


def _parameters(kernel: Kernel, items: Iterable[str]) -> dict[str, str]:
    takes = {
        "w": kernel.window,
        "bits": True,
        "secret": True,
        "multiplier": True,
        "schedule": kernel.layout,
        "layout": kernel.layout and not kernel.cpu,
        "setup": kernel.lanes > 1 and not kernel.digits,
        "rsa": True,
        "exponent_bits": True,
    }
    known = [key for key, is_taken in takes.items() if is_taken]
    values: dict[str, str] = {}
    for item in items:
        key, equals, value = (part.strip() for part in item.partition("="))
        if not key or not equals:
            raise UsageError(f"the parameter '{item}' is not of the form NAME=VALUE")
        if key not in known:
            advice = _advice(key, known, f"{kernel.name} takes")
            raise UsageError(f"unknown parameter '{key}'. {advice}")
        if key in values:
            raise UsageError(f"the parameter '{key}' is given twice")
        values[key] = value
    return values


def _window(value: str) -> int:
    window = _integer("w", value)
    if not 1 <= window <= MAX_WINDOW:
        raise UsageError(f"w must be from 1 to {MAX_WINDOW}, not {window}")
    return window


def _exponent_bits(value: str, bits: int) -> int:
    length = _integer("exponent_bits", value)
    if length % 8 or not 8 <= length <= bits:
        raise UsageError(f"exponent_bits must be a multiple of 8 from 8 to {bits}, not {length}")
    return length


def _integer(key: str, value: str) -> int:
    if not re.fullmatch(r"-?[0-9]{1,30}", value):
        raise UsageError(f"{key} must be a whole number, not '{value}'")
    return int(value)


def _choice(key: str, value: str, choices: Sequence[_Choice]) -> _Choice:
    for choice in choices:
        if choice == value:
            return choice
    raise UsageError(f"{key} must be one of {', '.join(choices)}, not '{value}'")


def _advice(wrong: str, names: Iterable[str], introduction: str) -> str:
    known = list(names)
    suggestion = f"Did you mean '{close}'? " if (close := closest(wrong, known)) else ""
    return f"{suggestion}{introduction} {', '.join(known)}."
