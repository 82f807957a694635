//! Signing in, and the checks that every request passes.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use serde_json::json;

use super::office::*;
use crate::support::console::Console;
use crate::support::web::Web;
use crate::support::*;

const HOLD: [(&str, &str); 4] =
    [("name", "case"), ("records", "a"), ("reason", "Typed words"), ("confirmed", "true")];

/// With no issuer, and these lines under `[serve]`.
fn local(lines: &str) -> (Console, Site) {
    let site = Site::new();
    site.configure(&format!("[serve]\n{lines}"));
    site.add([record("a")]);
    (site.serve(), site)
}

fn opened(console: &Console) -> Web {
    let web = Web::new();
    web.get(&console.link).send().is(303);
    web
}

#[test]
fn a_sign_in_works_once_in_the_browser_that_began_it_and_leads_to_no_other_site() {
    let office = Office::new("");
    let (console, web) = (&office.console, Web::new());
    let (start, holds) = (console.at("/sign-in/start"), console.at("/holds"));
    assert!(web.get(&start).send().header("location").unwrap().contains("code_challenge_method=S256"));
    let (back, other) = (web.way_back(&format!("{start}?to=/holds"), "cora"), Web::new());
    other.get(back.as_str()).send().is(400).says("not begun in this browser");

    // Someone else's code is of no use with one's own state.
    let state = |url: &url::Url| url.query_pairs().find(|it| it.0 == "state").unwrap().1.into_owned();
    let (own, theirs) = (other.way_back(&start, "nobody"), Web::new().way_back(&start, "mara"));
    other.get(&theirs.as_str().replace(&state(&theirs), &state(&own))).send().is(400).says("sign-in failed");
    other.get(&holds).send().is(401);

    let admitted = web.get(back.as_str()).send().is(303);
    assert!(
        ["HttpOnly", "SameSite=Lax"].iter().all(|it| admitted.header("set-cookie").unwrap().contains(it))
    );
    let page = web.follow(admitted).is(200).says("Cora Whitfield");
    assert_eq!(page.url.as_str(), holds);
    web.get(back.as_str()).send().is(400).says("has expired");

    let cookies = web.cookies_for(&holds);
    web.post(&console.at("/sign-out")).form(&[("token", &form_token(&page))]).send().is(303);
    Web::new().get(&holds).header("cookie", &cookies).send().is(401);

    // These are never opened.
    for to in [
        "//other.invalid",
        "https://other.invalid",
        "/\\other.invalid",
        "@other.invalid",
        ".other.invalid",
        "/\r\nX: y",
    ] {
        let back = web.way_back(&format!("{start}?to={}", encoded(to)), "cora");
        assert_eq!(web.get(back.as_str()).send().location().unwrap().origin(), page.url.origin(), "{to}");
    }
    web.get(&console.at("/open?secret=")).send().is(400);
    office.sign_in("nobody").post("/roles", &[("role", "manager")]).is(400);
}

#[test]
fn the_api_takes_only_a_sound_token_for_this_console() {
    let office = Office::new("");
    let (provider, url) = (&office.provider, office.console.at("/api/v1/holds"));
    let (cora, nobody) = (provider.token("cora"), provider.token("nobody"));
    let part = |token: &str, at| token.split('.').nth(at).unwrap().to_owned();
    let unsigned = "eyJhbGciOiJub25lIiwidHlwIjoiSldUIn0";
    for token in [
        provider.expired_token("cora"),
        provider.token_for("cora", "another"),
        provider::Provider::start(&office.console.url).token("cora"),
        [part(&nobody, 0), part(&cora, 1), part(&nobody, 2)].join("."),
        format!("{unsigned}.{}.", part(&cora, 1)),
        String::new(),
    ] {
        assert_eq!(
            Web::new().get(&url).bearer(&token).send().is(401).header("www-authenticate"),
            Some("Bearer")
        );
    }
    Web::new().get(&url).bearer(&cora).send().is(200);
    Web::new().get(&office.console.at("/holds")).bearer(&cora).send().is(401);
    office.sign_in("cora").web.get(&url).send().is(401);
}

#[test]
fn without_an_issuer_only_the_printed_secret_opens_it() {
    let (console, site) = local("");
    let web = Web::new();
    for wrong in ["", "0", &console.secret()[1..]] {
        web.get(&console.at(&format!("/open?secret={wrong}"))).send().is(400);
        Program(&console, wrong.into()).get("holds").is(401);
    }
    web.get(&console.at("/holds")).send().is(401);
    web.get(&console.link).follow().is(200);
    Program(&console, console.secret().into())
        .does("holds", json!({ "name": "case", "records": ["a"], "reason": "r" }));
    site.run().exits(0);
    site.assert_intact("a");
}

#[test]
fn a_form_needs_its_sessions_token_and_this_origin() {
    let (console, site) = local("");
    let [web, other] = [(); 2].map(|()| opened(&console));
    let [own, theirs] = [&web, &other].map(|it| form_token(&it.get(&console.at("/roles")).send()));
    let place = |token: &str, origin: &str| {
        let fields = [&HOLD[..], &[("token", token)]].concat();
        web.post(&console.at("/holds/new")).header("origin", origin).form(&fields).send()
    };
    for (token, origin) in
        [("", &*console.url), (&theirs, &console.url), (&own, "http://127.0.0.1:1"), (&own, "null")]
    {
        place(token, origin).is(403);
    }
    Web::new().post(&console.at("/holds/new")).form(&HOLD).send().is(401).says("Typed words");
    assert!(site.log().of_kind("hold_placed").is_empty());
    place(&own, &console.url).is(303);
    eventually("the hold is placed", || !site.log().of_kind("hold_placed").is_empty());
}

#[test]
fn a_request_for_another_host_is_refused() {
    let (console, _site) = local("");
    let web = opened(&console);
    for host in ["other.invalid", "127.0.0.1:1", "127.0.0.1"] {
        web.get(&console.at("/roles")).header("host", host).send().is(421);
        web.get(&console.at("/healthz")).header("host", host).send().is(200);
    }
}

#[test]
fn a_session_ends_when_it_is_idle_and_however_busy_it_is() {
    let ((idle, _one), (busy, _other)) = (local("idle = '3s'"), local("session = '4s'"));
    let is_in = |web: &Web, console: &Console| web.get(&console.at("/roles")).send().status == 200;
    let (left, used, began) = (opened(&idle), opened(&idle), Instant::now());
    let worker = opened(&busy);
    eventually("the session ends", || {
        assert!(is_in(&used, &idle));
        !is_in(&worker, &busy)
    });
    assert!(began.elapsed() >= Duration::from_secs(4));
    assert!(!is_in(&left, &idle));
}

#[test]
fn requests_are_limited_in_size_and_rate_and_mistakes_are_named() {
    let (console, _site) = local("max_rate = 10");
    let (api, web, holds) =
        (Program(&console, console.secret().into()), Web::new(), console.at("/api/v1/holds"));
    api.post("holds", json!({ "name": "x".repeat(1 << 20) })).is(413);
    web.post(&holds).bearer(&api.1).body("text/plain", "x").send().is(415);
    web.post(&holds).bearer(&api.1).body("application/json", "[").send().is(400);
    api.post("holds", json!({ "name": "x", "record": ["a"] })).is(400).says("no parameter `record`");
    api.post("holds", json!({ "name": ["x", "y"] })).is(400).says("takes one value");
    api.get("holds?limit=0").is(400);

    eventually("a stranger is slowed down", || web.get(&holds).send().status == 429);
    api.get("holds").is(200);
    eventually("a user is slowed down", || api.get("holds").header("retry-after").is_some());
    web.get(&console.at("/healthz")).send().is(200);
}

#[test]
fn strangers_who_never_finish_a_form_are_sent_away() {
    let (console, _site) = local("");
    let address = console.url.trim_start_matches("http://");
    let unfinished = |_| {
        let mut stream = TcpStream::connect(address).unwrap();
        write!(stream, "POST /holds/new HTTP/1.1\r\nHost: {address}\r\nContent-Length: 9\r\n\r\n").unwrap();
        stream
    };
    let slow = Vec::from_iter((0..70).map(unfinished));
    std::thread::sleep(Duration::from_millis(500));
    Web::new().get(&console.at("/healthz")).send().is(200);
    for mut stream in slow {
        let mut status = [0; 12];
        stream.read_exact(&mut status).unwrap();
        assert_eq!(&status, b"HTTP/1.1 401");
    }
}

#[test]
fn a_config_that_would_leave_it_open_is_refused() {
    let site = Site::before_init();
    let oidc = "oidc = { issuer = 'https://login.invalid', client_id = 'dispono' }";
    for (lines, words) in [
        ("listen = '0.0.0.0:8420'".to_owned(), "for this machine alone"),
        ("public_url = 'https://records.invalid'".into(), "for this machine alone"),
        ("access = { manager = ['group:a'] }".into(), "no effect without `oidc`"),
        ("listen = 'anywhere'".into(), "is no address"),
        (oidc.replace("https", "http"), "the issuer is no `https` address"),
        (format!("{oidc}\nlisten = '0.0.0.0:8420'"), "set `public_url`"),
        (format!("{oidc}\npublic_url = 'http://records.invalid'"), "no `https` address"),
        (format!("{oidc}\npublic_url = 'https://records.invalid/console'"), "of a whole site"),
        (format!("{oidc}\naccess = {{ manager = ['mara'] }}"), "names no group or user"),
        (format!("{oidc}\naccess = {{ reviewer = ['group:a'] }}"), "unknown variant `reviewer`"),
    ] {
        site.configure(&format!("[serve]\n{lines}"));
        // It reads the config as `serve` does, and never listens.
        site.dispono("serve --show-key").exits(2).says(words);
    }
}

#[test]
fn behind_a_proxy_it_answers_to_its_public_name_with_a_secure_cookie() {
    let (console, _site) = local("public_url = 'https://localhost'");
    let open = console.at(&format!("/open?secret={}", console.secret()));
    Web::new().get(&open).send().is(421);
    let opened = Web::new().get(&open).header("host", "localhost").send().is(303);
    let cookie = opened.header("set-cookie").unwrap();
    assert!(cookie.starts_with("__Host-dispono=") && cookie.contains("Secure"), "{cookie}");
    assert_eq!(opened.header("location"), Some("https://localhost/"));
}
