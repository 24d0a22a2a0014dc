"""The first few of the programs that `make soundness` checks, and the hunt's own judgement."""

import shlex
import shutil
from dataclasses import replace

import pytest

from isotrace.arch.x86_64 import cpu
from soundness import tasks, trial
from soundness.channels import AVX512, CHANNELS, Link
from soundness.generator import Step, plan_for
from soundness.trial import Unproven, run_trial
from support import isotrace, slow_but


def runnable(plan):
    if not {"avx2", "fma", "bmi2"} <= cpu.host_features():
        pytest.skip("this CPU lacks AVX2")
    if not shutil.which(plan.cc):
        pytest.skip(f"{plan.cc} is not installed")
    return plan


def plan_of(body):
    """One link, under the cheapest recorder."""
    step = Step("integer", Link("planted", body), "run", body, is_inlined=False, gate=0)
    fixed = {"source": "argument", "source_stage": "run", "feed": "constant", "sink": "branch"}
    return runnable(
        replace(plan_for(0), steps=(step,), sink_host="", cc="gcc", tracer="emulator", **fixed)
    )


@pytest.mark.parametrize("seed", slow_but([*range(7), 12, 31], range(36)))
def test_the_leak_is_found_and_the_twin_is_clean(seed, tmp_path):
    plan = runnable(plan_for(seed))
    done = run_trial(plan, tmp_path)
    # Files and the x87 state stay secret once they are: see docs/soundness.md.
    is_sticky = any(step.channel == "system call" or step.name == "x87" for step in plan.steps)
    excused = {"wrongly flagged"} if is_sticky and plan.feed == "same chain" else set()
    assert done.leak.outcome == "found", f"{plan}\n{done.leak}"
    assert done.twin.outcome in {"clean"} | excused, f"{plan}\n{done.twin}"


def test_a_full_run_draws_every_link():
    drawn = {step.link for seed in range(2000) for step in plan_for(seed).steps}
    assert drawn >= {
        link for links in (*CHANNELS.values(), *AVX512.values(), tasks.LINKS) for link in links
    }


def test_a_chain_that_loses_the_secret_is_no_leak(tmp_path):
    with pytest.raises(Unproven, match="does not set off"):
        trial.build_proven(plan_of("v = hidden(0);"), tmp_path)


def test_a_false_clean_is_kept_with_its_command(tmp_path):
    """Natively this link does nothing, but it hides the secret from any check."""
    done = run_trial(plan_of("isotrace_declassify(&v, 8);"), tmp_path)
    assert (done.leak.outcome, done.twin.outcome) == ("false clean", "clean")
    (kept,) = tmp_path.iterdir()
    assert done.leak.command in kept.read_text()
    assert isotrace(*shlex.split(done.leak.command)[1:]).returncode == 0


def test_a_finding_elsewhere_does_not_count(tmp_path):
    body = "static volatile char table[2];\ntable[v & 1];\nisotrace_declassify(&v, 8);"
    done = run_trial(plan_of(body), tmp_path)
    assert (done.leak.outcome, done.twin.outcome) == ("false clean", "wrongly flagged")
    assert done.leak.cause.startswith("only elsewhere")
