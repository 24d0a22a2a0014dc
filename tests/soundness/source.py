"""The C text of a plan's leaking program and of its twin."""

import re

from soundness import tasks
from soundness.generator import STAGES, Plan, Step

_SINK_MARK = "/* the sink */"

# Only what a program uses is included: headers are most of the time that a build takes.
_HEADERS = {
    "errno.h": "errno",
    "pthread.h": "pthread_",
    "semaphore.h": "sem_t",
    "signal.h": "SIGUSR",
    "sys/syscall.h": "SYS_",
    "stdio.h": "FILE",
    "stdlib.h": "alloc|free",
    "string.h": "mem(cpy|pcpy|move|set)|bzero|bcopy",
    "sys/mman.h": "mmap|memfd",
    "sys/random.h": "getrandom",
    "sys/socket.h": "socketpair",
    "sys/uio.h": "iovec",
    "unistd.h": "close|swab|getpid",
    "nmmintrin.h": "_mm",
    "arm_neon.h": "uint8x16_t",
}
_AVX2_HEADERS = """#define _IMMINTRIN_H_INCLUDED /* all of immintrin.h takes ten times as long */
#define __IMMINTRIN_H
#include <avxintrin.h>
#include <avx2intrin.h>"""

_COMMON = """
const size_t isotrace_secret_size = 16;

#ifdef __x86_64__
#define HIDE(x) __asm__ volatile("" : "+x"(x))
#else
#define HIDE(x) __asm__ volatile("" : "+m"(x))
#endif
#define REQUIRE(condition) if (!(condition)) __builtin_trap()
#define INLINE static inline __attribute__((always_inline))
#define CALLED static __attribute__((noinline))

#if __SIZEOF_POINTER__ == 8
INLINE uint64_t hidden(uint64_t x) { __asm__ volatile("" : "+r"(x)); return x; }
#else
INLINE uint32_t half(uint32_t x) { __asm__ volatile("" : "+r"(x)); return x; }
INLINE uint64_t hidden(uint64_t x) { return (uint64_t)half(x >> 32) << 32 | half(x); }
#endif
INLINE void escape(const void *p) { __asm__ volatile("" : : "r"(p) : "memory"); }
INLINE void store(void *p, uint64_t x) { __builtin_memcpy(p, &x, 8); escape(p); }
INLINE uint64_t load(const void *p) { uint64_t x; escape(p); __builtin_memcpy(&x, p, 8); return x; }
INLINE uint64_t is_zero(uint64_t x) { return hidden(hidden(~x) & (x - 1)) >> 63; }

static uint64_t selector;"""

_CARRIERS = {
    "global": "static uint64_t carried[1];",
    "tls": "static __thread uint64_t carried[1];",
    "heap": "static uint64_t *carried;",
}
_SOURCES = {
    "argument": "const uint8_t *key = secret;",
    "classified": 'static uint8_t key[16] = "a fixed test key";\nisotrace_classify(key, 16);',
    "random": "uint8_t key[16];\nREQUIRE(getrandom(key, 16, 0) == 16);",
}
_SIGNATURES = {
    "constructor": "__attribute__((constructor)) static void construct(void)",
    "setup": "void isotrace_setup(void)",
    "prepare": "void isotrace_prepare(uint8_t *secret)",
    "run": "void isotrace_run(const uint8_t *secret)",
}
# Each returns what shows which way it went.
_SINKS = {
    "branch": f"""static volatile uint64_t taken;
        if (x == TRIGGER) taken = 1; {_SINK_MARK}
        return taken;""",
    "address": f"""static volatile uint8_t table[128] = {{[64] = 1}};
        uint64_t index = hidden(64 * is_zero(x ^ TRIGGER));
        return hidden(table[index]); {_SINK_MARK}""",
    "divide": f"""uint32_t divisor = hidden(7 + is_zero(x ^ TRIGGER));
        return hidden(1000003 / divisor); {_SINK_MARK}""",
}
_FEEDS = {
    "constant": "operand = hidden(12345);",
    "masked": "operand = (v & hidden(0)) + 12345;",
    "overwritten": "store(&operand, v);\nstore(&operand, hidden(12345));",
    "declassified": "isotrace_declassify(&operand, 8);",
}


def leaking_text(plan: Plan, trigger: int) -> str:
    """`trigger` is what the chain makes of the witness."""
    first, second = (secret.hex() for secret in plan.witnesses)
    return _text(plan, f"Leaks: {first} against {second}.", trigger, "")


def twin_text(plan: Plan) -> str:
    again = (call for step, call in _calls(plan, "operand") if step.channel != "long stretch")
    feed = _FEEDS.get(plan.feed) or "\n".join([_FEEDS["constant"], *again])
    return _text(plan, "The clean twin.", plan.value, feed)


def sink_line(text: str) -> int:
    return text[: text.index(_SINK_MARK)].count("\n") + 1


def _text(plan: Plan, title: str, trigger: int, feed: str) -> str:
    hosts = {plan.sink_host, *(step.host for step in plan.steps)}
    parts = [
        _CARRIERS[plan.carrier],
        *(text for host, text in tasks.HOSTS.items() if host in hosts),
        tasks.RIVAL * any(step.channel == "tasks" for step in plan.steps),
        *(_link(plan, step, number) for number, step in enumerate(plan.steps)),
        _function("CALLED uint64_t sink(uint64_t x)", _SINKS[plan.sink]),
        *(_stage(plan, stage, feed) for stage in STAGES),
    ]
    code = "\n\n".join(filter(None, parts))
    includes = [f"#include <{name}>" for name, use in _HEADERS.items() if re.search(use, code)]
    if "_mm512" in code:
        includes.append("#include <immintrin.h>")
    elif "_mm256" in code:
        includes.append(_AVX2_HEADERS)
    head = [f"/* Seed {plan.seed}: {plan}", f" * {title} */", "#define _GNU_SOURCE"]
    head += ["#include <isotrace.h>", *includes, f"#define TRIGGER {trigger:#x}ull"]
    return "\n".join([*head, _COMMON, code, ""])


def _call(host: str, function: str, argument: str) -> str:
    return f"{host}({function}, {argument})" if host else f"{function}({argument})"


def _calls(plan: Plan, variable: str) -> list[tuple[Step, str]]:
    return [
        (step, f"{variable} = {_call(step.host, f'{step.name}_{number}', variable)};")
        for number, step in enumerate(plan.steps)
    ]


def _link(plan: Plan, step: Step, number: int) -> str:
    body, width = step.body, step.link.width
    if width < 64:
        body = f"""uint64_t whole = v, joined = 0;
            for (int shift = 0; shift < 64; shift += {width}) {{
                v = (uint{width}_t)(whole >> shift);
                {body}
                joined |= (uint64_t)(uint{width}_t)v << shift;
            }}
            v = joined;"""
    if step.gate:
        body = f"""uint64_t open = is_zero((selector ^ {plan.selector:#x}ull) & {step.gate:#x}ull);
            isotrace_declassify(&open, sizeof open);
            {body}"""
    kind = "INLINE" if step.is_inlined and not step.host else "CALLED"
    return _function(f"{kind} uint64_t {step.name}_{number}(uint64_t v)", f"{body}\nreturn v;")


def _stage(plan: Plan, stage: str, feed: str) -> str:
    calls = [call for step, call in _calls(plan, "v") if step.stage == stage]
    if stage == plan.source_stage:
        lines = [_SOURCES[plan.source], "uint64_t v = load(key);", "selector = load(key + 8);"]
        lines += ["carried = malloc(8);"] * (plan.carrier == "heap")
    elif calls or stage == "run":
        lines = ["uint64_t v = load(carried);"]
    else:
        return ""
    if stage != "run":
        return _function(_SIGNATURES[stage], "\n".join([*lines, *calls, "store(carried, v);"]))
    ending = f"""uint64_t operand = v;
        {feed}
        uint64_t seen[3] = {{v, operand, {_call(plan.sink_host, "sink", "operand")}}};
        isotrace_keep(seen, sizeof seen);"""
    if plan.source != "argument":
        ending += "\nhidden(secret[0]);"
    return _function(_SIGNATURES[stage], "\n".join([*lines, *calls, ending]))


def _function(signature: str, body: str) -> str:
    lines: list[str] = []
    depth = 1
    for line in filter(None, map(str.strip, body.splitlines())):
        depth -= line.startswith("}")
        is_loop_body = bool(lines) and lines[-1].endswith(")") and "for (" in lines[-1]
        lines.append("    " * (depth + is_loop_body) + line)
        depth += line.endswith("{")
    return "\n".join([signature, "{", *lines, "}"])
