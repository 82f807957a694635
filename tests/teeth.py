"""Switches off each safety check in turn, and expects a test to notice. `tests/teeth` runs this."""

import argparse
import os
import random
import re
import subprocess
import sys
import tomllib
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
TESTS = tomllib.loads((PROJECT / "tests/safety_checks.toml").read_text())
TEST_OF = {name: test for test, names in TESTS.items() for name in names}

PANIC = re.compile(r"panicked at (\S+?):\d+:\d+:\n(.*)")
# The tests, and the simulation's model.
JUDGES = re.compile(r"tests|/lab/|conformance")
ACCIDENTS = re.compile(
    r"called `\w+::unwrap|index out of bounds|no entry found|attempt to "
)


def run(test, without=""):
    target = [] if test.startswith("--lib") else ["--test", "end_to_end"]
    return subprocess.run(
        [
            "cargo",
            "test",
            "--locked",
            "--features",
            "fail-points",
            *target,
            *test.split(),
        ],
        cwd=PROJECT,
        env=os.environ | {"DISPONO_WITHOUT": without},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def assertion_in(output):
    """What a failed assertion said. A crash of the product or of a test shows nothing."""
    panics = PANIC.findall(output)
    if all(JUDGES.search(place) for place, _ in panics):
        return next((words for _, words in panics if not ACCIDENTS.match(words)), None)
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", help="all by default")
    parser.add_argument("--sample", type=int, help="only so many of them")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--tests-pass", action="store_true", help="they have just been run"
    )
    options = parser.parse_args()

    source = "".join(file.read_text() for file in PROJECT.glob("host/src/**/*.rs"))
    if unmatched := set(re.findall(r'is_off\(\s*"(.*?)"', source)) ^ set(TEST_OF):
        sys.exit(
            f"not in both the source and tests/safety_checks.toml: {sorted(unmatched)}"
        )
    names = options.checks or list(TEST_OF)
    if options.sample is not None:
        names = random.Random(options.seed).sample(names, options.sample)
    # A test that fails anyway would seem to catch everything.
    for test in [] if options.tests_pass else sorted({TEST_OF[name] for name in names}):
        if (ran := run(test)).returncode:
            sys.exit(ran.stdout)
    missed = 0
    for name in names:
        words = assertion_in(run(TEST_OF[name], name).stdout)
        print(
            f"{name}: {'MISSED' if words is None else f'caught ({words:.90})'}",
            flush=True,
        )
        missed += words is None
    sys.exit(missed > 0)


main()
