"""Takes out each safety check in turn, and expects a test to fail. `tests/teeth` runs this.

A copy of the source is built once, with a switch on every check.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from safety_checks import CHECKS


def prepare(project, copy):
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(
        project,
        copy,
        symlinks=True,
        ignore=shutil.ignore_patterns("target", ".git", ".tools"),
    )
    # With a version of its own, it shares the libraries' builds and replaces none of the project's.
    manifest = copy / "host/Cargo.toml"
    manifest.write_text(
        manifest.read_text().replace(
            "\nversion.workspace = true", '\nversion = "0.0.0"'
        )
    )
    for name, (_, (file, text, switched)) in CHECKS.items():
        path = copy / "host/src" / file
        source = path.read_text()
        if source.count(text) != 1:
            sys.exit(
                f"{file} has `{text}` {source.count(text)} times: correct the entry for {name}"
            )
        off = f'std::env::var("WITHOUT").is_ok_and(|it| it == "{name}")'
        path.write_text(source.replace(text, expanded(switched, text, off)))


def expanded(switched, text, off):
    return re.sub(
        r"\b(IT|OFF)\b", lambda word: text if word[0] == "IT" else off, switched
    )


def main():
    project = Path(__file__).resolve().parent.parent
    copy = project / "target/teeth"
    prepare(project, copy)
    environment = os.environ | {"CARGO_TARGET_DIR": str(project / "target")}
    cargo = ["cargo", "test", "--quiet"]
    subprocess.run(
        [*cargo, "--no-run", "--lib", "--test", "end_to_end"],
        cwd=copy,
        env=environment,
        check=True,
    )
    names = sys.argv[1:] or CHECKS
    # A test that fails anyway would seem to catch everything.
    for tests in sorted({tuple(CHECKS[name][0]) for name in names}):
        subprocess.run([*cargo, *tests], cwd=copy, env=environment, check=True)
    missed = 0
    for name in names:
        ran = subprocess.run(
            [*cargo, *CHECKS[name][0]],
            cwd=copy,
            env=environment | {"WITHOUT": name},
            capture_output=True,
            text=True,
            check=False,
        )
        failure = re.search(r"panicked at .*\n(.*)", ran.stdout)
        print(
            f"{name}: {f'caught ({failure[1]:.90})' if failure else 'MISSED'}",
            flush=True,
        )
        missed += failure is None
    (project / "target/debug/dispono").unlink()
    sys.exit(missed > 0)


main()
