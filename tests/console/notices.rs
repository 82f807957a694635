//! `notify`, on a real mail server.

use std::process::Stdio;

use bson::doc;

use crate::manual::page::Page;
use crate::support::mailpit::Mailpit;
use crate::support::platform::Record;
use crate::support::*;

const RULES: &str = r#"
@approval("legal") forbid (principal, action, resource) when { resource.class == "contract" };
@approval("finance") forbid (principal, action, resource) when { resource.class == "ledger" };"#;
const FROM: &str = r#"from = "Dispono <dispono@example.com>""#;
const TO_LEGAL: &str = r#"to.legal = ["rita@example.com"]"#;
const TO_ALL: &str = r#"
to.counsel = ["cora@example.com"]
to.finance = ["fay@example.com"]
to.legal = ["rita@example.com", "Ravi Menon <ravi@example.com>"]
to.manager = ["mara@example.com"]"#;

fn contract(id: &str) -> Record {
    record(id).with("class", "contract")
}

/// One contract awaits `legal`. `lines` go under `[notify]`.
fn site_with(smtp_url: &str, lines: &str) -> Site {
    let site = Site::secured("");
    configure(&site, &format!("smtp = {smtp_url:?}\n{FROM}\n{lines}"));
    site.policy(&format!("{PERMIT_ALL}{RULES}"));
    site.add([contract("secret-1")]);
    site
}

fn configure(site: &Site, notify: &str) {
    let others = "grace = '7d'\n[review]\nfields = ['title']\n[serve]\npublic_url = 'http://127.0.0.1:8420'";
    site.configure(&format!("{others}\n{}\n[notify]\n{notify}", secured::ROLES));
}

fn notify(site: &Site) -> Ran {
    site.by("notifier", "notify")
}

fn notify_at(site: &Site, smtp_url: &str) -> Ran {
    site.folder.command("notify").env("DISPONO_SMTP_URL", smtp_url).output().unwrap().into()
}

fn recipients(mailpit: &Mailpit) -> Vec<String> {
    mailpit.take().into_iter().map(|mail| mail.to.replace("@example.com", "")).collect()
}

#[test]
fn each_role_gets_its_own_digest_with_links_and_nothing_of_any_record() {
    let mailpit = Mailpit::start();
    let site = site_with(&mailpit.smtp_url, TO_ALL);
    site.add([contract("secret-2"), record("secret-3").with("class", "ledger"), record("secret-marked")]);
    site.run().exits(0);
    site.add([record("secret-new"), record("secret-held").held()]);
    site.add([
        record("secret-soon").with(DUE, days_ago(-10)),
        record("secret-later").with(DUE, days_ago(-40)),
    ]);
    notify(&site).exits(0).says("legal  rita@example.com  sent");

    let mails = mailpit.take();
    let expected = [
        ("cora", "counsel", None),
        ("fay", "finance", Some("your approval as finance: 1")),
        ("mara", "manager", Some("approval: 3")),
        ("ravi", "legal", Some("your approval as legal: 2")),
        ("rita", "legal", Some("your approval as legal: 2")),
    ];
    assert_eq!(mails.len(), expected.len(), "{mails:#?}");
    for (mail, (person, role, waiting)) in mails.iter().zip(expected) {
        assert_eq!([&mail.from, &mail.to], ["dispono@example.com", &format!("{person}@example.com")]);
        assert_eq!(mail.subject, format!("Dispono: what waits for {role} in {}", site.db.0.name()));
        let first = waiting.map(|it| format!("Records that await {it}\nhttp://127.0.0.1:8420/reviews\n"));
        assert!(mail.text.starts_with(first.as_deref().unwrap_or("Records that are marked")), "{mail:#?}");
        let marked = days_ago(-7).try_to_rfc3339_string().unwrap();
        for words in [
            "marked for destruction, the first from ",
            &format!("{}: 1\nhttp://127.0.0.1:8420/going\n", &marked[..4]),
            "the next run will mark for destruction: 1\n",
            "come due within 30 days: 1\n",
        ] {
            assert!(mail.text.contains(words), "no {words:?} in {mail:#?}");
        }
        for private in ["secret", "INV-", "private title", "contract", "FIN-10", "files/", "lawsuit"] {
            assert!(!mail.raw.contains(private) && !mail.text.contains(private), "{private:?} in {mail:#?}");
        }
    }
    assert!(!format!("{:?}", site.db.dump()).contains("example.com"));
}

#[test]
fn a_digest_goes_again_only_to_those_for_whom_it_has_changed() {
    let mailpit = Mailpit::start();
    let site = site_with(&mailpit.smtp_url, TO_ALL);
    notify(&site).exits(0).says("fay@example.com  nothing to say");
    assert_eq!(recipients(&mailpit), ["mara", "ravi", "rita"]);
    notify(&site).exits(0).says("rita@example.com  has had this digest already");
    site.run().exits(0);
    notify(&site).exits(0);
    assert_eq!(recipients(&mailpit), [""; 0]);

    site.add([record("b").with("class", "ledger")]);
    notify(&site).exits(0);
    assert_eq!(recipients(&mailpit), ["fay", "mara"]);

    // As many wait as before, but not the same ones.
    site.by("counsel", "hold place case-1 --record secret-1 --reason Lawsuit").exits(0);
    site.add([contract("c")]);
    notify(&site).exits(0);
    assert_eq!(recipients(&mailpit), ["mara", "ravi", "rita"]);
}

#[test]
fn the_same_digest_goes_again_when_a_reminder_is_due() {
    let mailpit = Mailpit::start();
    let site = site_with(&mailpit.smtp_url, TO_LEGAL);
    notify(&site).exits(0);
    mailpit.take();
    for (days, count) in [(6, 0), (8, 1)] {
        let notices = doc! { "_id": { "$regex": "^notice " } };
        site.db.update("dispono_meta", notices, doc! { "$set": { "at": days_ago(days) } });
        (0..2).for_each(|_| _ = notify(&site).exits(0));
        assert_eq!(mailpit.take().len(), count, "after {days} days");
    }
}

#[test]
fn several_calls_at_once_send_each_digest_once() {
    let mailpit = Mailpit::start();
    let site = site_with(&mailpit.smtp_url, TO_ALL);
    // The first round inserts the rows that say what was sent, and the second replaces them.
    for id in ["b", "c"] {
        site.add([contract(id)]);
        let start = |()| site.folder.command("notify").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        for call in [(); 3].map(start) {
            Ran::from(call.unwrap().wait_with_output().unwrap()).exits(0);
        }
        assert_eq!(recipients(&mailpit), ["mara", "ravi", "rita"]);
    }
}

#[test]
fn an_auditors_dry_run_prints_the_digest_and_neither_sends_nor_notes_it() {
    let mailpit = Mailpit::start();
    let site = site_with(&mailpit.smtp_url, TO_LEGAL);
    let before = site.db.dump();
    site.by("auditor", "notify --dry-run").exits(0).says("would be sent").says("your approval as legal: 1");
    assert!(mailpit.take().is_empty() && site.db.dump() == before);
    notify(&site).exits(0);
    assert_eq!(recipients(&mailpit), ["rita"]);
    let lines = site.by("auditor", "notify --dry-run --json").exits(0).of_kind("notice");
    assert_eq!(lines[0]["outcome"], "sent_before");
}

#[test]
fn a_mail_server_that_is_down_exits_3_and_the_next_call_sends() {
    let (mailpit, stopped) = (Mailpit::start(), Mailpit::start());
    let site = site_with(&stopped.smtp_url, TO_LEGAL);
    drop(stopped);
    for id in ["b", "c"] {
        site.add([contract(id)]);
        notify(&site).exits(3).says("rita@example.com  NOT SENT");
        notify_at(&site, &mailpit.smtp_url).exits(0);
        assert_eq!(recipients(&mailpit), ["rita"]);
    }
}

#[test]
fn an_address_that_is_refused_keeps_no_other_from_its_digest() {
    let (picky, mailpit) = (Mailpit::start_with(&["--smtp-allowed-recipients", "^r"]), Mailpit::start());
    let site = site_with(&picky.smtp_url, "to.legal = ['gone@example.com', 'rita@example.com']");
    notify(&site).exits(3).says("gone@example.com  NOT SENT");
    assert_eq!(recipients(&picky), ["rita"]);
    notify_at(&site, &mailpit.smtp_url).exits(0);
    assert_eq!(recipients(&mailpit), ["gone"]);
}

#[test]
fn a_password_is_neither_sent_in_the_clear_nor_printed() {
    let mailpit = Mailpit::start_with(&["--smtp-auth-accept-any", "--smtp-auth-allow-insecure"]);
    let site = site_with(&mailpit.smtp_url, TO_LEGAL);
    let url = mailpit.smtp_url.replace("://", "://ann:hunter2@");
    for (options, code, words) in [
        ("", 2, "in the clear"),
        ("?tls=opportunistic", 2, "in the clear"),
        ("?tls=opportunistic&tls=required", 2, "the mail server's URL"),
        ("?tls=required", 3, "NOT SENT"),
    ] {
        notify_at(&site, &format!("{url}{options}")).exits(code).says(words).never_says("hunter2");
    }
    assert_eq!(recipients(&mailpit), [""; 0]);
}

#[test]
fn a_bad_config_is_refused_with_its_line() {
    let site = Site::secured("");
    site.dispono("notify").exits(2).says("the config has no `[notify]`");
    for (good, bad, words) in [
        (TO_LEGAL, "from = 'dispono'", "this is no mail address"),
        (FROM, "to.legal = ['rita at example.com']", "this is no mail address"),
        (FROM, "to.legl = ['rita@example.com']", "there is no role `legl`"),
        (&format!("{FROM}\n{TO_LEGAL}"), "remind = 'weekly'", "weekly"),
        (&format!("{FROM}\n{TO_LEGAL}"), "server = 'mail'", "`server`"),
    ] {
        configure(&site, &format!("{good}\n{bad}"));
        let config = std::fs::read_to_string(site.folder.path("dispono.toml")).unwrap();
        let line = 1 + config.lines().position(|it| it == bad).unwrap();
        site.dispono("notify").exits(2).says(words).says(&format!("dispono.toml:{line}:"));
    }
    configure(&site, &format!("{FROM}\n{TO_LEGAL}"));
    site.dispono("notify").exits(2).says("the mail server's URL is missing");
}

#[test]
fn the_manuals_config_gives_the_manuals_digest() {
    let (mailpit, site, page) = (Mailpit::start(), Site::new(), Page::read("docs/notices.md"));
    site.configure(page.block_with("toml", "[notify]"));
    site.policy(&format!("{PERMIT_ALL}{RULES}"));
    site.add([contract("a"), contract("b"), record("c")]);
    notify_at(&site, &mailpit.smtp_url).exits(0);
    let mail = mailpit.take().into_iter().find(|it| it.to == "rita@example.com").unwrap();
    assert_eq!(mail.text.trim(), page.block_with("", "your approval").trim());
}
