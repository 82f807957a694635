"""Takes out each safety check in turn, and expects a test to fail. `tests/teeth` runs this.

A copy of the source is built once, with a switch on every check.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

SIMULATION = ["--lib", "random_histories"]


def on_mongod(name):
    return ["--test", "end_to_end", name]


# Each check has its test and an edit: a file under host/src, its text, and what takes its place.
# There, OFF is true while the check is out, and IT is the original text.
CHECKS = {
    "holds on the record": (
        SIMULATION,
        ("record/holds.rs", "layout.holds.iter()", "IT.filter(|_| !OFF)"),
    ),
    "holds on the dossier": (
        SIMULATION,
        (
            "record/holds.rs",
            "let dossier = dossiers.get(&id)",
            "if OFF { return Ok(Vec::new()); } IT",
        ),
    ),
    "holds in the register": (
        SIMULATION,
        (
            "disposition/register.rs",
            "if self.names.is_empty() {",
            "if OFF || self.names.is_empty() {",
        ),
    ),
    "holds by condition": (
        SIMULATION,
        (
            "disposition/register.rs",
            "self.conditions.apply(&mut readings, now);",
            "if !OFF { IT }",
        ),
    ),
    "the due date": (SIMULATION, ("policy/floor.rs", "if *due <= now", "IT || OFF")),
    "an unknown action": (
        SIMULATION,
        (
            "policy/floor.rs",
            '"destroy" => return None,',
            'IT "shred" if OFF => return None,',
        ),
    ),
    "a permanent record": (
        SIMULATION,
        (
            "policy/floor.rs",
            'if facts.action == "permanent" => {',
            "IT if OFF { return rulings; }",
        ),
    ),
    "a rule that fails": (
        SIMULATION,
        (
            "policy/bundle.rs",
            "rulings.extend(answers.into_iter().flatten()",
            "IT.filter(|it| !OFF || it.verdict != Verdict::Fail)",
        ),
    ),
    "finding unreadable dates": (
        SIMULATION,
        (
            "disposition/find.rs",
            "if with_a_past_date.is_some() {",
            "if OFF { not_later = not_later.and(path, past.clone()); } IT",
        ),
    ),
    "grace": (SIMULATION, ("disposition/pass.rs", "grace.is_zero()", "OFF || IT")),
    "deciding again at the claim": (
        SIMULATION,
        (
            "disposition/claim.rs",
            ".partition(Case::goes)",
            ".partition(|it| OFF || it.goes())",
        ),
    ),
    "new content in grace": (
        SIMULATION,
        ("disposition/claim.rs", "!has_the_marked_content(case)", "IT && !OFF"),
    ),
    "survivors": (
        SIMULATION,
        ("disposition/survivors.rs", "in &pass.job.layouts {", "IT if OFF { break; }"),
    ),
    "an unexplained count": (
        SIMULATION,
        ("disposition/sharing.rs", ".find(unexplained)", "IT.filter(|_| !OFF)"),
    ),
    "tombstones": (
        SIMULATION,
        ("disposition/sharing.rs", "if dies {", "if dies && !OFF {"),
    ),
    "publishing the claim": (
        SIMULATION,
        ("disposition/destroy.rs", "!sentence.records.is_empty()", "IT && !OFF"),
    ),
    "the pairing": (
        SIMULATION,
        (
            "disposition/pairing.rs",
            "let Some(text) = job.content.marker().await? else {",
            "IT if OFF && !id.is_empty() && setup::read_identity(&*job.store).await?.is_some_and(|it| it.paired) { return Ok(true); }",
        ),
    ),
    "the warrant's deadline": (
        SIMULATION,
        ("content/warrant.rs", "!self.time_left().is_zero()", "OFF || IT"),
    ),
    "holds on a leftover": (
        SIMULATION,
        (
            "disposition/resume.rs",
            "case.decision.outcome >= Outcome::Error",
            "IT && !OFF",
        ),
    ),
    "sparing a held leftover's keys": (
        SIMULATION,
        ("disposition/destroy.rs", "pass.spared.borrow().contains(&key)", "IT && !OFF"),
    ),
    "holds at finalize": (
        SIMULATION,
        ("disposition/finalize.rs", "held.contains(&id)", "(IT && !OFF)"),
    ),
    "copies that are left": (
        SIMULATION,
        (
            "disposition/finalize.rs",
            "unsettled(&disposition, fates)",
            "IT.filter(|_| !OFF)",
        ),
    ),
    "the brake at the mark": (
        SIMULATION,
        ("disposition/mark.rs", "going.len() as u64).await?", "IT || OFF"),
    ),
    "the brake at the claim": (
        SIMULATION,
        ("disposition/claim.rs", "(braked ||", "(braked && !OFF ||"),
    ),
    "the lease": (
        SIMULATION,
        (
            "disposition/lease/mod.rs",
            "if self.ends.get().is_some_and(",
            "if !OFF && self.ends.get().is_some_and(",
        ),
    ),
    "the document's fence": (
        on_mongod("a_hold_committed_after"),
        (
            "disposition/claim.rs",
            "tx.write(&layout.documents, claiming(layout, case::ids(&claimed))).await?;",
            "if !OFF { IT }",
        ),
    ),
    "the dossier's fence": (
        on_mongod("a_hold_committed_after"),
        ("disposition/fence.rs", "if let Some(place) = &layout.dossiers", "IT && !OFF"),
    ),
    "the register's fence": (
        on_mongod("a_hold_raced_against"),
        ("disposition/fence.rs", "let row = NEXT_ROW", "if OFF { return Ok(()); } IT"),
    ),
    "the approvals' fence": (
        on_mongod("a_rejection_after_a_transaction"),
        (
            "disposition/claim.rs",
            "approval::forget(layout, tx, &claimed).await?;",
            "if !OFF { IT }",
        ),
    ),
    "the kept keys' fence": (
        on_mongod("the_last_two_owners_in_two"),
        ("disposition/sharing.rs", "verdicts.kept.iter()", "IT.filter(|_| !OFF)"),
    ),
    "the brake's fence": (
        on_mongod("two_batches_that_would"),
        (
            "disposition/brake.rs",
            "share.claims_of_others(&roster) > room",
            "IT && !OFF",
        ),
    ),
}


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
    missed = 0
    for name in sys.argv[1:] or CHECKS:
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
