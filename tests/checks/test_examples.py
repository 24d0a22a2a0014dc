"""The examples give what docs/examples.md says."""

import shutil
import subprocess

import pytest

from support import ROOT, check, lines_reported

EXAMPLES = ROOT / "examples"
ASSEMBLY = [f"--source={EXAMPLES / 'assembly' / name}" for name in ("field.c", "limbs.S")]


def needs(header):
    command = ["cc", "-E", "-include", header, "-x", "c", "/dev/null"]
    missing = subprocess.run(command, capture_output=True).returncode != 0
    return pytest.mark.skipif(missing, reason=f"{header} is not installed")


def functions_in(finding):
    return [frame["function"] for frame in finding["stack"]]


def assert_leaks_until_fixed(tmp_path, name, options, kind, file, text):
    leaky = check(tmp_path, EXAMPLES / name, *options)
    lines = (EXAMPLES / file).read_text().splitlines()
    reported = lines_reported(leaky, file)
    assert {(found, text in lines[line - 1]) for found, line in reported} == {(kind, True)}
    assert leaky["findings"][0]["status"] == "confirmed"
    assert check(tmp_path, EXAMPLES / name, *options, "--cflags=-DFIXED")["verdict"] == "clean"


def test_tag_compare(tmp_path):
    assert_leaks_until_fixed(tmp_path, "tag_compare.c", [], "branch", "tag_compare.c", "a[i] !=")


@pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")
def test_cxx(tmp_path):
    assert_leaks_until_fixed(
        tmp_path, "hex_encode.cpp", [], "address", "hex_encode.cpp", "[nibble]"
    )


def test_several_files_with_assembly(tmp_path):
    field = "assembly/field.c"
    assert_leaks_until_fixed(tmp_path, "assembly/target.c", ASSEMBLY, "branch", field, "(carry)")


@needs("gmp.h")
def test_gmp(tmp_path):
    target = EXAMPLES / "gmp_powm.c"
    assert check(tmp_path, target, "--libs=-lgmp")["verdict"] == "clean"
    leaky = check(tmp_path, target, "--libs=-lgmp", "--cflags=-DVARIABLE_TIME", "--checks=taint")
    assert {"branch", "address"} <= {finding["kind"] for finding in leaky["findings"]}


@needs("sodium.h")
@pytest.mark.slow
def test_sodium(tmp_path):
    options = ["--libs=-lsodium", "--cpu=host,baseline", "--public", "09" + "00" * 31]
    assert check(tmp_path, EXAMPLES / "sodium_x25519.c", *options)["verdict"] == "clean"


@needs("openssl/rsa.h")
@pytest.mark.slow
def test_openssl_rsa(tmp_path):
    options = ["--libs=-lcrypto", "--secrets=4", "--solver-steps=0"]
    result = check(tmp_path, EXAMPLES / "openssl_rsa.c", *options)
    assert (result["verdict"], result["problems"]) == ("leak", [])
    confirmed = [finding for finding in result["findings"] if finding["status"] == "confirmed"]
    assert any("RSA_private_encrypt" in functions_in(finding) for finding in confirmed)
    assert all(finding["stack"][-1]["function"] == "isotrace_run" for finding in result["findings"])


@needs("openssl/ec.h")
def test_openssl_ecdsa_has_few_causes(tmp_path):
    options = ["--libs=-lcrypto", "--random=secret", "--secrets=4"]
    result = check(tmp_path, EXAMPLES / "openssl_ecdsa.c", *options)
    encoding = [f["cause"] for f in result["findings"] if "i2d_ECDSA_SIG" in functions_in(f)]
    assert len(result["causes"]) <= 10 < len(result["findings"])
    assert len(set(encoding)) <= 3 < len(encoding)


@needs("openssl/bn.h")
@pytest.mark.slow
def test_openssl_ifma_without_the_hardware(tmp_path):
    options = ["--libs=-lcrypto", "--cpu=avx512", "--secrets=4"]
    result = check(
        tmp_path, EXAMPLES / "openssl_ifma.c", *options, env={"ISOTRACE_HIDE_CPU": "avx512"}
    )
    assert "avx512_ifma" in result["variants"][0]["features_used"]
    assert (result["problems"], result["observers"]["byte"]["equal"]) == ([], True)
    # Only the length of the result is at issue, not the vector code.
    assert {(f["kind"], f["status"]) for f in result["findings"]} == {("branch", "suspected")}
    assert all(finding["executions"] <= 4 for finding in result["findings"])
