//! A bad config or bundle says where and why, and touches nothing.

use crate::support::*;

#[test]
fn a_bad_config_names_its_line_and_gives_a_hint() {
    let site = Site::new();
    site.add([record("a")]);
    let before = site.db.dump();
    for (lines, words) in [
        ("grase = \"7d\"", ":8: unknown field `grase`"),
        ("grace = \"6m\"", ":8: `6m` could mean minutes or months"),
        ("grace = 7", ":8: invalid type"),
        ("grace = 7d", ":8: "),
        ("quarantine = \"59s\"", ":8: `59s` is less than 60 seconds"),
        ("max_disposals = -1", ":8: invalid value"),
        ("[stub]\nkeep = [\"a..b\"]", ":9: `a..b` is not the path of a field"),
    ] {
        site.configure(lines);
        site.dispono("run").exits(2).says(&format!("dispono.toml{words}")).says("hint: ");
    }
    assert_eq!(site.db.dump(), before);
}

#[test]
fn a_bad_bundle_is_quoted_and_touches_nothing() {
    let site = Site::new();
    site.add([record("a")]);
    site.policy("@id(\"paperwork\")\npermit (principal, action, resource)\nwhen { resource has hodl };\n");
    let before = (site.db.dump(), site.folder.files());
    for command in ["init", "plan", "run"] {
        assert_eq!(site.dispono(command).exits(2).stderr, include_str!("bad_bundle.txt"));
    }
    assert_eq!((site.db.dump(), site.folder.files()), before);
}

#[test]
fn content_must_be_a_folder_that_is_named_beyond_doubt() {
    for url in ["", "ftp://host/folder", "file:content", "file://srv/content", "file:///srv/a#b"] {
        let folder = Folder::new();
        folder.write(
            "dispono.toml",
            format!("store.url = \"embedded:db\"\ncontent = {{ url = {url:?}, scratch = true }}"),
        );
        folder.dispono("init").exits(2).says("dispono.toml:2: the content's `url` is not a folder");
    }
}

#[test]
fn relative_paths_start_at_the_config() {
    let folder = Folder::new();
    folder.dispono("plan").exits(2).says("make one with `dispono init`");
    folder.dispono("--config job/rehearsal.toml init").exits(0);
    assert!(folder.files().iter().all(|(path, _)| path.starts_with(folder.path("job"))));
    assert!(folder.path("job/policies/retention.cedar").exists() && folder.path("job/dispono.db").exists());
}

#[test]
fn no_mistake_in_a_url_prints_its_password() {
    let folder = bundle(&[("all.cedar", PERMIT_ALL)]);
    let urls = [
        "mongodb://job:hunter2@127.0.0.1:port",
        "mongodb://job:hunter2/x@127.0.0.1:1",
        "mongodb://job:a@hunter2@127.0.0.1:1",
        "mongodb://job:hunter2%zz@127.0.0.1:1",
        "mongodb://job:hunter2",
        "mongodb://job:hunter2@127.0.0.1:1/?tls=maybe",
        "mongodb://127.0.0.1:1/?tlsCertificateKeyFilePassword=hunter2&tls=maybe",
        "mongo://job:hunter2@127.0.0.1:1",
    ];
    let config = |store: &str| format!("{store}\nstore.database = \"dms\"\ncontent.url = \"content\"");
    for url in urls {
        folder.write("dispono.toml", config(&format!("store.url = {url:?}")));
        folder.dispono("run --json").exits(2).says("dispono.toml:1").never_says("hunter2");
        folder.dispono_at(url, "run --json").exits(2).says("DISPONO_STORE_URL").never_says("hunter2");
    }
    for misplaced in ["store.url = URL", "store.url = \"URL", "store.uri = \"URL\"", "run = \"URL\""] {
        folder.write("dispono.toml", config(&misplaced.replace("URL", urls[0])));
        folder.dispono("run --json").exits(2).says("dispono.toml:1").never_says("hunter2");
    }
}
