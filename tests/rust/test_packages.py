"""A Cargo.toml as a target. slow_packages.py has more."""

import os
import shlex

import pytest

from isotrace.build.cargo.linkers import linker_for
from isotrace.host.errors import BuildError, UsageError
from isotrace.project.config.project import read_project
from isotrace.project.config.request import Request
from rust_packages import BY_HAND, USES_CRATE, leaking_lines, needs_cargo, own_lines, write_package
from support import check, isotrace

pytestmark = needs_cargo

EVERY_PART = """
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
static IS_SET_UP: AtomicBool = AtomicBool::new(false);
static TABLE: [u8; 256] = [1; 256];

#[inline(always)]
fn look_up(at: u8) -> u8 {
    std::hint::black_box(std::hint::black_box(&TABLE)[at as usize]) // leak
}

fn run(secret: &[u8; 4], public: &[u8; 2]) -> u8 {
    assert!(IS_SET_UP.load(Relaxed));
    let mut constant = 5u8;
    isotrace::name("a constant", &constant);
    isotrace::classify(&mut constant);
    isotrace::name("the key", &secret[3..]);
    let mut revealed = secret[2] ^ 1;
    isotrace::declassify(&mut revealed);
    let mut sum = look_up(secret[0]) ^ look_up(secret[1]) ^ look_up(public[1]) ^ look_up(revealed);
    if cfg!(feature = "leak") {
        sum ^= look_up(constant);
        sum ^= look_up(secret[3]);
    }
    isotrace::output(&[sum]);
    sum ^ secret[3]
}

isotrace::target!(
    run,
    prepare = |secret| secret[0] = 9,
    public_bits = [0, 0xff, 0, 0],
    setup = || IS_SET_UP.store(true, Relaxed),
);
"""
QUICK = ("--checks=taint", "--solver-steps=0")


def test_the_crate_and_its_macro(tmp_path):
    """The constant is not folded, and no copy of the declassified value stays secret."""
    manifest = write_package(tmp_path, EVERY_PART, USES_CRATE)
    assert check(tmp_path, manifest, "--public=0102", "--secrets=2")["verdict"] == "clean"
    result = check(tmp_path, "Cargo.toml", "--features=leak", "--public=0102", "--secrets=2")
    assert own_lines(result) == leaking_lines(EVERY_PART)
    names = {one["name"]: f for f in result["findings"] for one in f["depends_on"]}
    assert names.keys() == {"a constant", "the key"}
    assert {finding["status"] for finding in result["findings"]} == {"confirmed"}
    assert result["environment"]["flags"] == "-Copt-level=3 --features=leak"
    again = isotrace(*shlex.split(names["the key"]["replay"])[1:], cwd=tmp_path)
    assert (again.returncode, "src/lib.rs:8" in again.stdout) == (1, True), again.stderr


def test_a_member_without_std_gets_the_workspaces_profile(tmp_path):
    """It has no panic handler, and its only leak is the overflow check."""
    source = "#![no_std]" + BY_HAND.replace(
        "    let at",
        "    core::hint::black_box(byte + core::hint::black_box(0)); // leak\n    let at",
    ).replace("add(at)); // leak", "add(at));")
    write_package(tmp_path / "member", source, '[lib]\ncrate-type = ["cdylib", "rlib"]')
    root = '[workspace]\nmembers = ["member"]\nresolver = "2"\n[profile.release]\n'
    (tmp_path / "Cargo.toml").write_text(root + "strip = true\noverflow-checks = true")
    assert own_lines(check(tmp_path, "member/Cargo.toml", *QUICK)) == leaking_lines(source)
    (tmp_path / "Cargo.toml").write_text(root)
    assert check(tmp_path, "member/Cargo.toml", *QUICK)["verdict"] == "clean"
    done = isotrace("check", "Cargo.toml", cwd=tmp_path)
    assert (done.returncode, "member/Cargo.toml" in done.stderr) == (2, True)


def test_a_dependency_that_changes_under_an_old_time_is_built_again(tmp_path):
    """Neither cargo's cache nor the matrix's may answer."""
    source = tmp_path / "inner/src/lib.rs"
    write_package(tmp_path / "inner", BY_HAND, name="inner")
    write_package(tmp_path, "pub use inner::*;", '[dependencies]\ninner = { path = "inner" }')
    assert isotrace("matrix", "Cargo.toml", *QUICK, cwd=tmp_path).returncode == 0
    source.write_text(BY_HAND.replace("if cfg!", "if !cfg!"))
    os.utime(source, (0, 0))
    assert isotrace("matrix", "Cargo.toml", *QUICK, cwd=tmp_path).returncode == 1


@pytest.mark.parametrize(
    ("source", "file", "options", "message"),
    [
        ("pub fn f() {}", "src/lib.rs", [], "has no target: use `isotrace::target!`"),
        ("pub fn f() { g() }", "src/lib.rs", [], "cannot find function `g`"),
        ("fn main() {}", "src/main.rs", [], "has no library"),
        (BY_HAND.replace("size: usize", "size: u16"), "src/lib.rs", [], "must be a usize"),
        (BY_HAND, "src/lib.rs", ["--features=laek"], "laek"),
        (BY_HAND, "src/lib.rs", ["--target=nonsense"], "rustc knows no target nonsense"),
        (BY_HAND, "src/lib.rs", ["--target=sparcv9-sun-solaris"], "rustup target add sparcv9"),
        (BY_HAND, "src/lib.rs", ["--cflags=-Os"], "cflags cannot apply"),
    ],
    ids=range(8),
)
def test_what_cannot_be_built_is_named(tmp_path, source, file, options, message):
    done = isotrace("check", write_package(tmp_path, source, file=file), *options)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_defaults_reach_only_the_targets_of_their_language(tmp_path):
    (file := tmp_path / "isotrace.toml").write_text(
        'format = 1\n[defaults]\ncflags = "-Os"\nfeatures = "a, b"\n'
        '[[target]]\nfile = "ct/Cargo.toml"\nfeatures = ["c"]\n[[target]]\nfile = "other.c"'
    )
    package, other = read_project(file).requests
    assert (package.name, package.settings) == ("ct", {"features": ("a", "b", "c")})
    assert other.settings == {"cflags": ("-Os",)}
    with pytest.raises(UsageError, match=r"no Cargo package, so triple \(--target\) cannot"):
        Request("a.c", "a.c", {"triple": "thumbv6m-none-eabi"}).validate()


def test_a_target_without_a_usual_compiler_needs_one_named():
    with pytest.raises(BuildError, match="name one with --cc"):
        linker_for("x86_64-unknown-linux-musl", "cc")
    assert linker_for("x86_64-unknown-linux-musl", "musl-gcc") == "musl-gcc"


def test_init_writes_a_package_with_the_projects_profile(tmp_path):
    tables = '[profile.release]\nopt-level = "s"\n[patch.crates-io]\nother = { path = "other" }'
    before = write_package(tmp_path, "pub fn f() {}", tables).read_text()
    write_package(tmp_path / "other", "", name="other")
    assert isotrace("init", cwd=tmp_path).returncode == 0
    assert (tmp_path / "Cargo.toml").read_text() == before
    assert "cargo test --release" in (tmp_path / ".github/workflows/isotrace.yml").read_text()
    result = check(tmp_path, "example", *QUICK, "--public", "00" * 16)
    assert result["verdict"] == "clean"
    assert "-Copt-level=s" in result["environment"]["flags"]


def test_init_lists_a_package_that_is_a_target(tmp_path):
    write_package(tmp_path, BY_HAND)
    assert isotrace("init", "--ci=none", cwd=tmp_path).returncode == 0
    (request,) = read_project(tmp_path / "isotrace.toml").requests
    assert (request.subject, (tmp_path / "ct").exists()) == ("Cargo.toml", False)
