"""Wrong usage is status 2, a target that misbehaves is status 3, and neither is ever clean."""

import pytest

from support import check, isotrace, lend_replay, says, write_target

RUN = "void isotrace_run(const uint8_t *secret) { isotrace_keep(secret, 1); }"


def refused(*arguments, cwd):
    done = isotrace("check", *arguments, cwd=cwd)
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.c"], "absent.c: no such file"),
        (["maks"], "unknown kernel 'maks'"),
        (["mask:window=3"], "window"),
        (["target.c", "--cc", "no-such-cc"], "compiler not found: no-such-cc"),
        (["target.c", "--checks", "taint,tracing"], "--checks: unknown value 'tracing'"),
        (["target.c", "--cpu", "pentium"], "--cpu: unknown value 'pentium'"),
        (["target.c", "--libs=-lnowhere"], "nowhere"),
        (["target.c", "--cflags='-O2"], "--cflags"),
        (["target.c", "--source", "gone.S"], "gone.S: no such file"),
        (["target.c", "--secret", "abcd"], "2 bytes given, but the target takes 16"),
        (["target.c", "--public", "00"], "isotrace_public_size"),
        (["target.c", "--public-bits", "ff" * 16], "every bit"),
    ],
)
def test_wrong_usage_names_its_cause(tmp_path, arguments, cause):
    write_target(tmp_path, RUN)
    assert cause in refused(*arguments, cwd=tmp_path)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (f"#include <isotrace.h>\n{RUN} oops", "does not compile"),
        (f"#include <isotrace.h>\n{RUN}", "isotrace_secret_size"),
        ("#include <isotrace.h>\nconst size_t isotrace_secret_size = 1;", "isotrace_run"),
        (f"#include <isotrace.h>\nconst size_t isotrace_secret_size = 0;\n{RUN}", "must be 1 to"),
        (f"#include <isotrace.h>\nconst size_t isotrace_secret_size = -1;\n{RUN}", "must be 1 to"),
    ],
)
def test_a_faulty_target_names_its_cause(tmp_path, source, cause):
    (tmp_path / "faulty.c").write_text(source)
    assert cause in refused("faulty.c", cwd=tmp_path)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("*(volatile int *)0 = 1;", "SIGSEGV"),
        ("abort();", "SIGABRT"),
        ("__builtin_trap();", "SIGILL"),
        ("exit(0);", "exited with status 0 before isotrace_run returned"),
        ("if (!fork()) _exit(0);", "starts a process"),
        ("static char area[4096] __attribute__((aligned(64)));"
         '__asm__("fxsave %0" : "=m"(area));', "cannot follow the instruction"),
    ],
)  # fmt: skip
def test_a_run_that_does_not_return_properly_is_inconclusive(checked, tracer, statement, cause):
    result = checked(f"void isotrace_run(const uint8_t *secret) {{ TOUCH(); {statement} }}", tracer)
    assert result["verdict"] == "inconclusive"
    assert says(result["problems"], cause)
    assert result["observers"]["page"] == {"equal": None, "verdict": "inconclusive"}


def test_a_hang_meets_the_time_limit(checked):
    result = checked("void isotrace_run(const uint8_t *s) { for (;;) pause(); }", "--timeout=6")
    assert says(result["problems"], "did not return within 6 s")


def test_a_flood_of_output_meets_its_limit(checked):
    body = (
        "void isotrace_run(const uint8_t *s) { static char b[65536]; while (write(1, b, 65536)); }"
    )
    assert says(checked(body)["problems"], "printed more than")


def test_a_crash_in_set_up_is_inconclusive(checked, tracer):
    result = checked(
        f'void isotrace_setup(void) {{ if (write(2, "no key", 6)) exit(4); }}\n{RUN}', tracer
    )
    assert says(
        result["problems"], "status 4 before the constructors and isotrace_setup returned", "no key"
    )


def test_a_leak_outranks_a_crash_for_one_secret(checked):
    result = checked("""
void isotrace_run(const uint8_t *secret) { if (secret[0] == 0) abort(); }
""")
    assert result["verdict"] == "leak"
    assert says(result["problems"], "SIGABRT")


def test_work_that_the_compiler_deleted_is_inconclusive(checked):
    result = checked("""
static const uint8_t table[256] = {1};
void isotrace_run(const uint8_t *secret) { uint8_t unused = table[secret[0]]; (void)unused; getppid(); }
""")
    assert result["verdict"] == "inconclusive"
    assert says(result["problems"], "neither reads nor keeps")


def test_a_read_that_public_values_skip_is_named(checked):
    result = checked("""
static volatile int enabled, sink;
void isotrace_run(const uint8_t *secret) { for (int i = 0; i < 16; i++) if (enabled) sink = secret[i]; }
""")
    assert result["verdict"] == "clean"
    assert says(result["not_checked"], "never ran")


def test_an_early_return_is_inconclusive(checked):
    result = checked("""
static volatile int enabled, sink;
void isotrace_run(const uint8_t *secret) { if (!enabled) return; for (int i = 0; i < 16; i++) sink = secret[i]; }
""")
    assert result["verdict"] == "inconclusive"
    assert says(result["problems"], "returned early")


def test_without_valgrind_nothing_passes(tmp_path):
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in ("cc", "gcc", "as", "ld", "addr2line"):
        (tools / name).symlink_to(f"/usr/bin/{name}")
    result = check(tmp_path, write_target(tmp_path, RUN), env={"PATH": str(tools)})
    assert result["verdict"] == "inconclusive"
    assert says(result["problems"], "Valgrind is not installed")


def test_awkward_paths_work(tmp_path):
    folder = tmp_path / "a 'b' \"c\" é %p"
    folder.mkdir()
    body = "void isotrace_run(const uint8_t *s) { if (*s & 1) isotrace_keep(s, 1); }"
    write_target(folder, body, name="-[red] x.c")
    lend_replay(folder / "cache")
    result = check(folder, "./-[red] x.c", env={"ISOTRACE_CACHE": str(folder / "cache")})
    (finding,) = result["findings"]
    assert (finding["stack"][0]["file"], finding["stack"][0]["line"]) == ("-[red] x.c", 3)
    assert finding["found_by"] == ["trace", "replay", "memcheck"]


def test_eating_memory_meets_its_limit(checked):
    body = "void isotrace_run(const uint8_t *s) { for (;;) isotrace_keep(memset(malloc(1 << 24), 1, 1 << 24), 1); }"
    result = checked(body, env={"ISOTRACE_MEMORY_LIMIT": "300"})
    assert result["verdict"] == "inconclusive"
    assert says(result["problems"], "over 300 MiB of memory")


def test_endless_output_meets_its_limit(checked):
    body = "void isotrace_run(const uint8_t *s) { static char b[65536]; for (;;) isotrace_output(b, 65536); }"
    assert says(checked(body)["problems"], "isotrace_output was given more than 64 MiB")
