//! Certificates, their proofs, and the report.

use std::fs;
use std::process::Command;

use bson::doc;

use crate::support::*;

const HOSTILE: &str = "<script>alert('x')</script><img src=x>";

fn page(site: &Site, name: &str) -> String {
    let page = fs::read_to_string(site.folder.path(name)).unwrap();
    assert!(
        !["<script", "<img", "<link", "http:", "https:", "url("].iter().any(|it| page.contains(it)),
        "{page}"
    );
    page.replace("&#x2f;", "/")
}

#[test]
fn a_certificate_says_what_when_why_and_who_and_discloses_no_other_record() {
    let site = Site::secured("grace = \"0s\"\n[[derived]]\nname = \"previews\"\nprefix = \"cache/{id}/\"");
    let schedule = "id,title,trigger,period,action,approval,authority\nFIN-10,Invoices,created,1y,destroy,legal,Tax Act s. 12";
    site.folder.write("policies/schedule.csv", schedule).write("content/cache/mine/1", "");
    site.folder.dispono_at(&site.url_of("root").replace(site.db.0.name(), "admin"), "init").exits(0);
    site.add([
        record("mine").rendition("logo").with("class", HOSTILE),
        record("neighbour"),
        record("keeper").rendition("logo").held(),
    ]);
    site.by("lawyer", "review approve mine neighbour").exits(0);
    let tally = site.run().exits(0).tally();

    site.by("auditor", "certificate INV-mine --out one.html").exits(0);
    let (html, proof) =
        (page(&site, "one.html"), fs::read_to_string(site.folder.path("one.proof.jsonl")).unwrap());
    let hash = tally["policy_hash"].as_str().unwrap();
    for words in [
        "INV-mine",
        "FIN-10: Invoices",
        "Tax Act s. 12",
        hash,
        "lawyer, as legal",
        "deleted</strong> <code>files/mine",
        "shared</strong> <code>logo",
        "previews: 1 deleted",
        "oplog",
        "Backups",
        "&lt;script&gt;",
    ] {
        assert!(html.contains(words), "no {words:?} in {html}");
    }
    assert!(
        !["neighbour", "keeper", "unauthenticated"].iter().any(|it| html.contains(it) || proof.contains(it))
    );

    let auditor = Folder::new();
    auditor.write("key", site.dispono("key show").stdout).write("proof", &proof);
    auditor.dispono("log verify proof --key key").exits(0).says("mine  1 deleted, 1 shared");
    for forged in [
        proof.replace("shared", "deleted"),
        proof.replacen("\"position\":", "\"position\":1", 1),
        proof.lines().next().unwrap().into(),
    ] {
        auditor.write("proof", forged).dispono("log verify proof --key key").exits(1);
    }
    site.dispono("certificate keeper").exits(2).says("no destroyed record");
    site.dispono("certificate mine --out dispono.toml").exits(2).says("is no HTML page");
    site.db.unpack_the_log();
    site.db.update(
        "dispono_log",
        doc! { "entries": { "$regex": "\"disposed\",\"collection" } },
        doc! { "$inc": { "position": -1 } },
    );
    site.dispono("certificate mine").exits(2).says("is not the one that was signed");
}

#[test]
fn a_certificate_covers_a_run_or_a_range_of_dates_and_marks_an_unauthenticated_approver() {
    let site = Site::new();
    site.configure(&format!(
        "grace = \"0s\"\n[roles]\nreviewer = [{:?}]",
        uzers::get_effective_username().unwrap()
    ));
    site.add([record("a").with(ACTION, "review"), record("b")]);
    site.dispono("review approve a").exits(0);
    let run = site.run().tally()["run"].clone();
    site.add([record("c")]);
    site.run().exits(0);
    for (flags, records) in [(format!("--run {run}"), 2), ("--from 2020-01-01 --to 2999-01-01".into(), 3)] {
        assert_eq!(
            site.dispono(&format!("certificate {flags} --json")).exits(0).of_kind("certificate")[0]["records"],
            records
        );
        assert!(page(&site, "certificate.html").contains("(unauthenticated)</strong>, as reviewer"));
        site.dispono("log verify certificate.proof.jsonl")
            .exits(0)
            .says(&format!("{}  entries are as they were signed", 2 * records));
    }
    site.dispono("certificate --to 2020-01-01").exits(2).says("no destroyed record");
}

#[test]
fn go_accepts_our_checkpoints_and_inclusion_proofs() {
    let site = Site::new();
    // Enough for several rows of hashes.
    site.add((0..700).map(|n| record(&n.to_string()).without_versions().with("class", "é\u{2028}<")));
    site.run().exits(0);
    site.dispono("log export out").exits(0);
    site.dispono("certificate --from 2020-01-01").exits(0);

    // Go's own toolchain carries the packages, so nothing is downloaded.
    let root = Ran::from(
        Command::new("go")
            .args(["env", "GOROOT"])
            .output()
            .expect("`go` is not on the PATH: `tests/run` installs it"),
    );
    std::os::unix::fs::symlink(format!("{}/src/cmd/vendor", root.stdout.trim()), site.folder.path("src"))
        .unwrap();
    let mut build = Command::new("go");
    build.args(["build", "-o"]).arg(site.folder.path("verifier")).arg(project("tests/evidence/verifier.go"));
    build.env("GOPATH", site.folder.path("")).env("GOCACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/go"));
    Ran::from(
        build
            .envs([("GO111MODULE", "off"), ("CGO_ENABLED", "0"), ("GOTOOLCHAIN", "local")])
            .output()
            .unwrap(),
    )
    .exits(0);
    let key = site.dispono("key show").stdout;
    let verify = || {
        let mut verifier = Command::new(site.folder.path("verifier"));
        Ran::from(
            verifier
                .args([key.trim(), "out", "certificate.proof.jsonl"])
                .current_dir(site.folder.path(""))
                .output()
                .unwrap(),
        )
    };
    verify().exits(0).says("2102 entries").says("1400 proofs");
    let entries = fs::read_to_string(site.folder.path("out/entries.jsonl")).unwrap();
    site.folder.write("out/entries.jsonl", entries.replacen("FIN-10", "FIN-11", 1));
    verify().exits(1).says("do not have the root");
}

#[test]
fn a_records_title_and_attributes_are_nowhere_once_it_is_destroyed() {
    const MARKER: &str = "Quetzalcoatlus";
    let site = Site::secured(r#"grace = "0s""#);
    site.folder.write(
        "policies/bundle.toml",
        "[attributes]\nname = { path = \"metadata.name\", type = \"string\" }",
    );
    site.add([record("a").with("title", MARKER).with("metadata.name", MARKER).with(ACTION, "review")]);
    site.db.update("versions", doc! {}, doc! { "$set": { "filename": MARKER } });
    site.run().exits(0);
    site.by("counsel", "hold place case --where 'resource.attrs.name like \"Q*\"' --reason r").exits(0);
    site.run().exits(0);
    site.by("counsel", "hold release case --reason r").exits(0);
    site.by("clerk", "review approve a").exits(0);
    site.run().exits(0);
    site.assert_destroyed("a");
    for command in ["log export out", "certificate a", "report", "show a", "log show"] {
        site.dispono(command).exits(0).never_says(MARKER);
    }
    assert!(!format!("{:?}", site.db.dump()).contains(MARKER));
    assert!(site.folder.files().iter().all(|(_, bytes)| !String::from_utf8_lossy(bytes).contains(MARKER)));
}

#[test]
fn the_report_shows_each_part_and_keeps_text_as_text() {
    let site = Site::new();
    site.dispono("report").exits(0);
    assert!(page(&site, "report.html").contains("No due record is being kept"));

    site.add([record("gone").with("class", "memo")]);
    site.run().exits(0);
    let in_days =
        |days: i64| bson::DateTime::from_millis(bson::DateTime::now().timestamp_millis() + days * 86_400_000);
    site.add([
        record(HOSTILE).with(ACTION, "review").with("class", HOSTILE).with(SCHEDULE, HOSTILE),
        record("odd").with(DUE, HOSTILE),
    ]);
    site.add([
        record("held").with(HOLDS, HOSTILE),
        record("soon").with(DUE, in_days(100)),
        record("later").with(DUE, in_days(800)),
    ]);
    site.add((0..25).map(|n| record(&n.to_string()).with("class", format!("class-{n}"))));
    site.dispono(&format!("hold place case --record held --reason {HOSTILE:?}")).exits(0);
    let before = site.db.dump();
    site.dispono("report").exits(0);
    assert_eq!(site.db.dump(), before);
    let (html, month) = (page(&site, "report.html"), in_days(100).try_to_rfc3339_string().unwrap());
    for words in [
        "<strong>1</strong>destroyed",
        "<strong>25</strong>about to go",
        "<strong>1</strong>awaiting approval",
        "<strong>1</strong>kept for an error",
        "<strong>1</strong>blocked",
        "(9 others)",
        "FIN-10",
        &format!("{month:.7}: 1</title>"),
        "Due later: 1.",
        "Under the hold “case”",
        "The platform",
        "<strong>reviewer</strong>: 1",
        "neither “YYYY-MM-DD”",
        "&lt;script&gt;",
    ] {
        assert!(html.contains(words), "no {words:?} in {html}");
    }
    assert_eq!(html.matches("<rect").count(), 24);
}
