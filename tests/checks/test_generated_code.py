"""Code that is written, changed or replaced while the target runs."""

import pytest

from support import finding_lines, marked_lines, says

EMITTING = r"""#include <sys/mman.h>
typedef void code(const volatile uint8_t *);
static uint8_t table[256];
static void *page(int protection, int flags, int file) { return mmap(0, 4096, protection, flags, file, 0); }
static void emit(volatile void *at, const char *bytes) { for (int i = 0; bytes[i]; i++) ((volatile char *)at)[i] = bytes[i]; }
#define IDLE "\x90\x66\x90\xc3"
__asm__(".text; .balign 4096; .type built, @function; built: nop; xchg %ax, %ax; ret; .size built, 4; .balign 4096");
code built;
"""
LOAD, NO_LOAD = r'"\x90\x8a\x07\xc3"', r'"\x90\x88\xf8\xc3"'  # mov (%rdi), %al; mov %bh, %al

# Each runs harmless code first, and then other code at the same address.
REPLACING = (
    EMITTING
    + r"""void isotrace_run(const uint8_t *secret) { TOUCH(); const uint8_t *at = table + secret[0];
    code *f = page(7, MAP_PRIVATE | MAP_ANONYMOUS, -1); emit(f, IDLE); f(at); emit(f, LATER);
    f(at); // leak
    emit(f, IDLE); f(at);
    f = page(3, MAP_PRIVATE | MAP_ANONYMOUS, -1); emit(f, IDLE); mprotect(f, 4096, 5); f(at); mprotect(f, 4096, 3); emit(f, LATER); mprotect(f, 4096, 5);
    f(at); // leak
    int file = memfd_create("", 0); ftruncate(file, 4096); void *view = page(3, MAP_SHARED, file); f = page(5, MAP_SHARED, file); emit(view, IDLE); f(at); emit(view, LATER);
    f(at); // leak
    built(at); mprotect(built, 4096, 7); built(at); emit(built, LATER);
    built(at); // leak
    f = page(7, MAP_PRIVATE | MAP_ANONYMOUS, -1); memcpy(f, "\xc7\x05\0\0\0\0" LATER IDLE, 14); /* movl $LATER, 0(%rip) */
    f(at); // leak
}"""
)


@pytest.mark.parametrize("later", [LOAD, NO_LOAD], ids=["leak", "twin"])
def test_replaced_code_is_decoded_again(checked, later):
    result = checked(REPLACING.replace("LATER", later), "--secrets=2")
    assert result["problems"] == []
    assert finding_lines(result) == (marked_lines(REPLACING) if later == LOAD else set())
    places = {(f["stack"][0]["location"], f["status"]) for f in result["findings"]}
    expected = {("generated-code+0x1", "confirmed"), ("generated-code+0xb", "confirmed")}
    assert places == (expected if later == LOAD else set())


@pytest.mark.parametrize("flags", ["MAP_PRIVATE", "MAP_SHARED"])
def test_code_that_is_made_from_the_secret_is_a_finding(checked, flags):
    """The bytes are the same for every secret that is tried."""
    body = rf"""{EMITTING}void isotrace_run(const uint8_t *secret) {{
    int file = memfd_create("", 0); ftruncate(file, 4096); volatile uint8_t *view = page(7, {flags}, file);
    code *f = {flags} == MAP_SHARED ? page(5, MAP_SHARED, file) : (void *)view;
    emit(view, IDLE); view[0] += 8 * !HASH(*(uint64_t *)secret);
    f(0); // leak
}}"""
    assert finding_lines(checked(body, "--secrets=2")) == marked_lines(body)


@pytest.mark.parametrize(
    "made", ["f = page(7, MAP_PRIVATE | MAP_ANONYMOUS, -1)", "mprotect(f, 4096, 7)"]
)
def test_the_emulator_says_that_it_cannot_follow_such_code(checked, made):
    body = f"""{EMITTING}static code *f = built;
void isotrace_setup(void) {{ {made}; emit(f, IDLE); }}
void isotrace_run(const uint8_t *secret) {{ TOUCH(); f(0); }}"""
    result = checked(body, "--tracer=emulator")
    assert (result["verdict"], says(result["problems"], "generated")) == ("inconclusive", True)


@pytest.mark.parametrize("is_declassified", [False, True])
def test_an_immediate_is_a_finding_where_it_runs_unless_it_is_public(checked, is_declassified):
    body = rf"""{EMITTING}void isotrace_run(const uint8_t *secret) {{ uint8_t byte = secret[0];
    if ({int(is_declassified)}) isotrace_declassify(&byte, 1);
    volatile uint8_t *f = page(7, MAP_PRIVATE | MAP_ANONYMOUS, -1); emit(f, "\x90\xb0\x01\xc3"); f[2] = byte;
    ((code *)f)(0);
}}"""
    result = checked(body, "--secrets=2")
    places = {finding["stack"][0]["location"] for finding in result["findings"]}
    assert (result["problems"], places) == (
        [],
        set() if is_declassified else {"generated-code+0x1"},
    )
