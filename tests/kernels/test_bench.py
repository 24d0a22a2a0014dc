"""What the benchmark measures and reports. Nothing here depends on how long anything takes."""

import json

import pytest

from isotrace.bench import PEERS, run_benchmark
from isotrace.bench.measure import bench_program, take_samples
from isotrace.bench.requests import jobs_in_power
from isotrace.build.target import BuildOptions
from isotrace.host.errors import Inconclusive
from isotrace.kernels import KERNELS
from isotrace.kernels.library import request_line
from isotrace.model.bench import LIMITS, summarise
from support import isotrace


def bench(tmp_path, *arguments, env=None):
    path = tmp_path / "bench.json"
    done = isotrace("bench", *arguments, "--seconds", 0, "--json", path, env=env)
    assert done.returncode == 0, done.stderr
    return json.loads(path.read_text()), done.stdout


def test_every_kernel_and_peer_is_accounted_for(tmp_path):
    document, text = bench(tmp_path, "--bits", 512, "--bits", 72)
    rows = document["results"] + document["not_measured"]
    assert document["format"] == 1
    assert sorted((row["kernel"], row["bits"]) for row in rows) == sorted(
        (name, bits) for name in [*KERNELS, *PEERS] for bits in (72, 512)
    )
    measured_peers = {row["kernel"] for row in document["results"]} & set(PEERS)
    for row in document["results"]:
        assert row["ticks"] > 0
        assert set(row["speedup"]) == measured_peers
        assert f"{row['ticks']:,}" in text
        has_steps = row["kernel"] in [*KERNELS, "openssl"]
        assert [bool(row["multiply_ticks"]), bool(row["square_ticks"])] == [has_steps] * 2


def test_what_cannot_run_is_not_measured(tmp_path):
    missing = str(tmp_path / "missing.so")
    env = {
        "ISOTRACE_HIDE_CPU": "avx512,adx",
        "ISOTRACE_LIBCRYPTO": missing,
        "ISOTRACE_LIBGMP": missing,
    }
    document, text = bench(
        tmp_path, "mask", "mask:multiplier=adx", "bps-avx512", "--bits", 64, env=env
    )
    assert [(row["kernel"], row["detail"]) for row in document["results"]] == [("mask", "portable")]
    absent = [row["kernel"] for row in document["not_measured"]]
    assert absent == ["mask:multiplier=adx", "bps-avx512", *PEERS]
    assert "not measured: this CPU lacks avx512" in text


def test_a_kernel_with_its_own_size_is_timed_at_that_size_only():
    def timed(*arguments):
        results = run_benchmark(*arguments, seconds=0).results
        return [(row.kernel, row.bits) for row in results if row.kernel not in PEERS]

    assert timed(["mask:bits=128"]) == [("mask:bits=128", 128)]
    assert timed(["mask:bits=128", "naive"], [64]) == [("naive", 64), ("mask:bits=128", 128)]


def test_a_limit_is_a_row_and_counts_the_products_of_a_whole_power():
    benchmark = run_benchmark(list(LIMITS), [512], seconds=0)
    assert {row.kernel for row in [*benchmark.results, *benchmark.not_measured]} == {
        *LIMITS,
        *PEERS,
    }
    # 510 squares of 36 + 72 products, and 102 + 30 multiplications of 64 + 72.
    assert jobs_in_power("adx-limit", 512, None) * 1024 == 510 * 108 + 132 * 136


def test_a_wrong_result_is_never_timed():
    requests = {"mask": request_line("mask", 0, "auto", [b"\x02", b"\x03", b"\x0b", b"\x07"])}
    with pytest.raises(Inconclusive, match="mask gave a wrong result"):
        take_samples(bench_program(BuildOptions()), requests, 0)


def test_ratios_are_paired_by_round():
    samples = {"mask": [100, 200, 300, 400, 500], "openssl": [200, 400, 330, 800, 1000]}
    samples |= {"mask products": [64, 128, 6400], "mask squares": [96, 96, 96]}
    row = summarise("mask", 512, "adx", samples)
    assert (row.ticks, row.rounds, row.speedup) == (300, 5, {"openssl": 2})
    assert (row.multiply_ticks, row.square_ticks) == (2, 1.5)
    assert row.spread == pytest.approx(200 / 300, abs=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--bits", "5000"], "from 8 to 4096"),
        (["--seconds", "nan"], "from 0 to 3600"),
        (["--libs=-lm"], "not --libs"),
        (["maks"], "unknown kernel"),
        (["--iterations", "5"], "goes with --method gueron"),
        (["mask", "mask:rsa=verified"], "time them apart"),
        (["adx-limit", "mask:rsa=verified"], "time it apart"),
        (["mask:rsa=verified", "--exponent", "3"], "from the key"),
        (["mask:rsa=verified", "--bits", "520"], "multiple of 16"),
    ],
)
def test_bad_arguments(arguments, message):
    done = isotrace("bench", *arguments)
    assert done.returncode == 2
    assert message in done.stderr


def test_gueron_s_method_takes_the_least_of_five_means(tmp_path):
    path = tmp_path / "bench.json"
    done = isotrace("bench", "gueron:bits=64", "--method=gueron", "--iterations=8", "--json", path)
    document = json.loads(path.read_text())
    assert (document["method"], document["results"][0]["rounds"]) == ("gueron", 5)
    assert "Least of five means" in done.stdout
    samples = {"mask": [300, 100, 500, 400, 200], "openssl": [250, 900, 900, 900, 900]}
    row = summarise("mask", 512, "adx", samples, "gueron")
    assert (row.ticks, row.speedup) == (100, {"openssl": 2.5})


def test_a_small_exponent_is_given_to_kernels_and_peers(tmp_path):
    document, text = bench(tmp_path, "direct", "--bits", 512, "--exponent", 17)
    assert (document["exponent"], document["results"][0]["detail"]) == (17, "direct")
    assert "to the power 17" in text


def test_rsa_is_timed_against_rsa(tmp_path):
    document, _ = bench(tmp_path, "mask:rsa=verified,bits=512")
    rows = document["results"] + document["not_measured"]
    assert [row["kernel"] for row in rows] == ["mask:rsa=verified,bits=512", "openssl-rsa"]


def test_openssl_s_special_code_is_a_peer_at_1024_bits_or_by_name(tmp_path):
    document, _ = bench(tmp_path, "mask", "openssl-x2", "--bits", 64, "--bits", 1024)
    rows = document["results"] + document["not_measured"]
    specialists = {(row["kernel"], row["bits"]) for row in rows if "openssl-" in row["kernel"]}
    assert specialists == {("openssl-x2", 64), ("openssl-x2", 1024), ("openssl-avx2", 1024)}
