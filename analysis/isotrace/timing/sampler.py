"""Our end of the sampler's protocol, which ct_checks/timing/sampler.c describes."""

import ctypes
import random
import time
from collections.abc import Sequence
from operator import or_
from pathlib import Path

import numpy as np

from isotrace.build import toolchain
from isotrace.build.target import Target
from isotrace.host.errors import Inconclusive, UsageError
from isotrace.model.secrets import MAX_SECRET_SIZE, user_publics, user_values
from isotrace.timing import layout
from isotrace.timing.channel import SampleChannel
from isotrace.timing.inputs import InputClass
from isotrace.timing.pairs import Samples

_SOURCES = [
    f"ct_checks/timing/{name}.c" for name in ("sampler", "probe", "provided", "clock", "channel")
]


def build_sampler(target: Target, folder: Path) -> Path:
    toolchain.require_host(target.options, "timing")
    compiled = toolchain.compile_target(target, folder)
    if target.is_package:  # whose architecture only the build tells
        toolchain.require_host(compiled.target.options, "timing")
    driver = toolchain.helper_objects("timing-sampler", _SOURCES)
    return toolchain.link_target(compiled, driver, "sampler")


class Sampler:
    def __init__(
        self,
        channel: SampleChannel,
        seed: int,
        publics: Sequence[str] = (),
        public_bits: str | None = None,
    ) -> None:
        """Learns the target's sizes. Call `set_up` before `measure`."""
        self._channel = channel
        self._generator = random.Random(f"sampler {seed}")
        sizes = self._receive(layout.Sizes)
        self.secret_size: int = sizes.secret
        self.public_size: int = sizes.public_input
        self.max_pairs: int = sizes.max_pairs
        for name, size, least in (("secret", self.secret_size, 1), ("public", self.public_size, 0)):
            if not least <= size <= MAX_SECRET_SIZE:
                raise UsageError(
                    f"isotrace_{name}_size is {size}, but must be {least} to {MAX_SECRET_SIZE}"
                )
        channel.send(b"\1")
        self.public_bits = bytes(channel.receive(self.secret_size))
        for mask in user_values(
            [public_bits] if public_bits else [], self.secret_size, "--public-bits"
        ):
            self.public_bits = bytes(map(or_, self.public_bits, mask))
        drawn = self._generator.randbytes(self.public_size)
        self.publics = user_publics(publics, self.public_size) or [drawn]
        self.clock_overhead = self.clock_step = 0
        self.classified = self.declassified = self.prepares_adjacent = False
        self._readings: list[tuple[float, int]] = []  # both clocks, at the first and last reply

    def ticks_per_second(self) -> float | None:
        (began, first), (ended, last) = self._readings[0], self._readings[-1]
        return (last - first) / (ended - began) if ended > began else None

    def set_up(self) -> None:
        self._channel.send(self.publics[0])
        survey = self._receive(layout.Survey)
        self.clock_overhead, self.clock_step = survey.clock_overhead, survey.clock_step
        if not survey.uses_secret:
            raise Inconclusive(
                "the target neither reads nor keeps its secret: the compiler has probably "
                "deleted its work; pass the result to isotrace_keep"
            )

    def measure(
        self,
        inputs: tuple[InputClass, InputClass],
        *,
        pairs: int,
        repeats: int,
        seconds: float,
        public: bytes | None = None,
    ) -> Samples:
        """At least one pair, and at most `pairs` or as many as begin within `seconds`."""
        seed = self._generator.getrandbits(64)
        request = bytes(layout.Request(pairs, repeats, max(0, int(seconds * 1e9)), seed))
        templates = b"".join(each.fixed + each.varying for each in inputs)
        self._channel.send(request + templates + (public or self.publics[0]), max(0, seconds))

        header = self._receive(layout.Reply)
        count = header.pairs
        self._readings[1:] = [(time.monotonic(), header.ticks_now)]
        if not 1 <= count <= pairs:
            raise Inconclusive("the target overwrote the sampler's memory or its channel")
        self.classified, self.declassified = bool(header.classified), bool(header.declassified)
        self.prepares_adjacent = bool(header.prepares_adjacent)
        reply = self._channel.receive(17 * count)
        first_classes = np.frombuffer(reply, np.uint8, offset=16 * count)
        classes = np.empty(2 * count, np.uint8)
        classes[::2], classes[1::2] = first_classes, first_classes ^ 1
        return Samples(classes, np.frombuffer(reply, np.int64, 2 * count).astype(np.float64))

    def _receive(self, record: type[ctypes.Structure]) -> ctypes.Structure:
        return record.from_buffer_copy(self._channel.receive(ctypes.sizeof(record)))
