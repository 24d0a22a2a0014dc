"""Every kernel against Python's pow."""

import itertools
import random
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from isotrace.arch.x86_64.cpu import host_supports
from isotrace.kernels import KERNELS, parse_kernel
from isotrace.kernels.catalogue import LAYOUTS, MAX_OPERAND_BITS, MAX_WINDOW, MULTIPLIERS, SCHEDULES
from isotrace.kernels.execute import Call, Job, compute

FORMS = ["portable", "adx"]
TUNED_SIZES = [512, 1024, 1536, 2048, 3072, 4096]

every_kernel = pytest.mark.parametrize("name", KERNELS)
every_form = pytest.mark.parametrize("form", FORMS)


@cache
def power(base, exponent, modulus):
    """Python takes longer than any kernel, and the kernels are given the same jobs."""
    return pow(base, exponent, modulus)


def forms_of(name):
    return ["auto"] if KERNELS[name].multiplier else FORMS


def with_forms(names):
    return pytest.mark.parametrize(
        ("name", "form"), [(name, form) for name in names for form in forms_of(name)]
    )


def is_emulated(name):
    return bool(parse_kernel(name).missing_cpu)


def assert_equal_to_pow(calls):
    """Each call is a kernel's text and its jobs."""
    answers = compute([Call(parse_kernel(text), jobs) for text, jobs in calls])
    for (text, jobs), results in zip(calls, answers, strict=True):
        for job, result in zip(jobs, results, strict=True):
            assert result == power(*job), f"{text}: {[hex(number) for number in job]}"


def random_job(generator, bits, exponent_bits=40):
    modulus = generator.getrandbits(bits) | 1 << (bits - 1) | 1
    return Job(generator.getrandbits(bits), generator.getrandbits(exponent_bits), modulus)


def edge_jobs(modulus):
    bases = [0, 1, modulus - 1, modulus, modulus + 1, 3 * modulus, (1 << 4200) - 1]
    return [Job(base, exponent, modulus) for base in bases for exponent in (0, 1, 2, 0x1FF)]


@with_forms(KERNELS)
def test_edges(name, form):
    moduli = [1, 3, 2**64 - 1, 2**64 + 1, 2**511 + 1, 2**512 - 1, 2**512 + 1, 2**1024 - 1]
    moduli += [2**961 + 12345, 2**2048 - 2**1024 - 1]
    if is_emulated(name):
        moduli = moduli[::4]
    assert_equal_to_pow([(f"{name}:multiplier={form}", edge_jobs(modulus)) for modulus in moduli])


@with_forms(name for name, kernel in KERNELS.items() if kernel.window)
def test_every_entry_of_every_window_is_read(name, form):
    generator = random.Random(1)
    calls = []
    for window in (
        (1, 5) if is_emulated(name) and name != "bps-avx512" else range(1, MAX_WINDOW + 1)
    ):
        exponent = sum(entry << (window * entry) for entry in range(1 << window))
        jobs = [random_job(generator, 520)._replace(exponent=exponent)]
        calls.append((f"{name}:w={window},multiplier={form}", jobs))
    assert_equal_to_pow(calls)


@with_forms(KERNELS)
def test_every_length_of_modulus_in_blocks(name, form):
    generator = random.Random(2)
    text = f"{name}:multiplier={form}"
    if is_emulated(name):
        text += ",w=1" if KERNELS[name].digits else ",w=1,setup=scalar"
    sizes = range(512, 4097, 3584 if is_emulated(name) else 512)
    assert_equal_to_pow([(text, [random_job(generator, bits, 16)]) for bits in sizes])


@every_kernel
@pytest.mark.parametrize("bits", TUNED_SIZES)
def test_full_length_exponent(name, bits):
    if bits > 512 and is_emulated(name):
        pytest.skip("too long for the emulator")
    assert_equal_to_pow([(name, [random_job(random.Random(bits), bits, bits)])])


@every_form
def test_set_up_for_every_count_of_leading_zeros(form):
    generator = random.Random(3)
    small = [random_job(generator, bits, 8) for bits in range(1, 513)]
    large = [random_job(generator, bits, 8) for bits in range(1, 4097, 61)]
    text = f"mask:w=1,multiplier={form}"
    padded = [(f"{text},bits=1536", small[::7]), (f"{text},bits=4096", large)]
    assert_equal_to_pow([(text, small), *padded])


@pytest.mark.parametrize(
    "text",
    [
        "direct",
        "barrett",
        "folding",
        "bps-avx2",
        "spread-avx2",
        "spread-ifma:w=1",
        "bps-avx512:setup=vector,w=1",
    ],
)
def test_other_forms_take_any_count_of_leading_zeros(text):
    generator = random.Random(11)
    assert_equal_to_pow([(text, [random_job(generator, bits, 8) for bits in range(1, 1025, 7)])])


@pytest.mark.parametrize("multiplier", MULTIPLIERS[1:])
def test_every_schedule_layout_and_multiplier_combine(multiplier):
    generator = random.Random(12)
    texts = [
        f"mask:w=3,schedule={schedule},layout={layout},multiplier={multiplier}"
        for schedule, layout in itertools.product(SCHEDULES, LAYOUTS)
        if schedule != "sweep" or layout == "masked"
    ]
    texts.append(f"naive:multiplier={multiplier}")
    assert_equal_to_pow([(text, [random_job(generator, 1000)]) for text in texts])


@pytest.mark.parametrize(
    "name",
    ["bps-avx2", "bps-avx512", "bps-avx512x16", "bps-ifma", "spread-avx2x2", "spread-ifmax2"],
)
@pytest.mark.parametrize("schedule", ["fixed", "gueron", "sweep"])
def test_schedules_give_each_lane_its_own_entries(name, schedule):
    generator = random.Random(13)
    calls = [[random_job(generator, 512, bits) for _ in range(17)] for bits in (8, 16, 24)]
    assert_equal_to_pow([(f"{name}:w=4,schedule={schedule}", jobs) for jobs in calls])


@pytest.mark.parametrize("name", ["direct", "barrett", "sliding"])
def test_small_public_exponents(name):
    generator = random.Random(14)
    jobs = [random_job(generator, 2048)._replace(exponent=exponent) for exponent in (3, 17, 65537)]
    assert_equal_to_pow([(name, jobs)])


@every_kernel
def test_longest_operands(name):
    longest = random.Random(4).getrandbits(MAX_OPERAND_BITS) | 1 << (MAX_OPERAND_BITS - 1)
    exponent = 3 if is_emulated(name) else longest
    assert_equal_to_pow([(name, [Job(longest, exponent, 2**127 - 1)])])


@pytest.mark.parametrize(
    "name",
    ["bps-avx2", "bps-avx512", "bps-avx512fma", "bps-ifma", "spread-avx2x2", "spread-ifmax2"],
)
def test_lanes_are_independent_and_may_be_left_empty(name):
    generator = random.Random(5)

    def lane():
        return random_job(generator, generator.randint(1, 1024), generator.randint(0, 64))

    calls = [(name, [lane() for _ in range(count)]) for count in (1, 3, 7, 8, 9, 17)]
    calls += [(name, edge_jobs(modulus)) for modulus in (1, 2**512 - 1)]
    calls += [(f"{name}:w=2", [random_job(generator, 4096, 8) for _ in range(8)])]
    assert_equal_to_pow(calls)


def numbers(max_limbs):
    """Long runs of equal bits are what make carries travel."""
    limb = st.sampled_from([0, 1, 2**32 - 1, 2**63, 2**64 - 2, 2**64 - 1]) | st.integers(
        0, 2**64 - 1
    )
    runs = st.lists(st.tuples(limb, st.integers(1, 16)), max_size=8)
    return runs.map(
        lambda pairs: int.from_bytes(
            b"".join(value.to_bytes(8) * count for value, count in pairs)[: 8 * max_limbs]
        )
    )


@st.composite
def calls(draw, name):
    window = f"w={draw(st.integers(1, MAX_WINDOW))}," if KERNELS[name].window else ""
    job = st.builds(Job, numbers(128), numbers(2), numbers(64).map(lambda number: number | 1))
    text = f"{name}:{window}multiplier={draw(st.sampled_from(forms_of(name)))}"
    return text, draw(st.lists(job, min_size=1, max_size=8))


@every_kernel
def test_generated_cases(name):
    is_native = host_supports("adx") and not is_emulated(name)

    @settings(max_examples=20 if is_native else 2)
    @given(calls(name))
    def holds(call):
        assert_equal_to_pow([call])

    holds()
