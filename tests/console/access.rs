//! Who may do what, and see what, at the console.

use bson::doc;
use serde_json::{Value, json};

use super::office::*;
use crate::support::provider::APPLICATION;
use crate::support::web::Web;
use crate::support::*;

const ANYONE: &str = "anyone";
const SIGNED_IN: &str = "mara rita cora ada otto nobody billing-app";

/// Whom each route is for, stated apart from the console's own table. The first line that fits counts.
/// Mara manages records, Rita reviews, Cora is counsel, Ada writes the rules, and Otto audits.
const OPEN_TO: [(&str, &str); 15] = [
    (ANYONE, "GET /healthz, GET /style.css, GET /icon.svg, GET /open, GET /sign-in/start, GET /signed-in"),
    (
        SIGNED_IN,
        "POST /sign-out, GET /, GET /roles, POST /roles, GET /work/*, GET api/work/*, GET api/openapi.json",
    ),
    ("mara rita cora ada otto billing-app", "GET /records, GET api/records/{id}"),
    ("mara cora ada otto", "GET /overdue, GET api/status"),
    ("mara rita cora otto", "GET /going, GET /reviews, GET api/records, GET api/reviews"),
    (
        "rita",
        "POST /reviews, POST api/reviews, POST /destruction-lists/answer, POST api/destruction-lists/answer",
    ),
    ("mara rita", "POST /destruction-lists, POST api/destruction-lists"),
    ("mara billing-app", "POST api/events, POST api/erasures, GET api/erasures/{request}"),
    (
        "mara",
        "POST /restores, POST api/restores, POST /events, GET /erasures*, POST /erasures*, GET api/erasures, POST api/erasures/{request}/cancel",
    ),
    ("cora", "GET /holds/new, POST /holds/new, POST /hold/release, POST api/holds/{name}/release"),
    ("cora billing-app", "POST api/holds, POST api/hold-previews"),
    ("mara cora otto billing-app", "GET api/holds, GET api/holds/{name}, POST api/holds/{name}/coverage"),
    (
        "mara cora otto",
        "GET /holds, GET /holds/history, GET /hold, POST /hold/coverage, GET api/hold-history",
    ),
    (
        "mara cora otto",
        "GET /log, GET api/log, POST /log/verification, POST api/log/verification, GET /certificates, POST /certificates, POST api/certificates",
    ),
    ("ada", "GET /draft*, POST /draft*, GET api/draft*, POST api/draft*"),
];

struct Route {
    method: String,
    path: String,
    open_to: &'static str,
}

/// With the sign-out last.
fn routes(site: &Site) -> Vec<Route> {
    let route = |line: Value| {
        let [method, path] = ["method", "path"].map(|name| line[name].as_str().unwrap().to_owned());
        let name = format!("{method} {}", path.replace("/api/v1", "api"));
        let fits = |it: &str| it == name || it.strip_suffix('*').is_some_and(|it| name.starts_with(it));
        let found = OPEN_TO.iter().find(|it| it.1.split(", ").any(fits));
        let path = path.replace("{name}", "case").replace("{id}", "waits").replace(['{', '}'], "");
        Route { method, path, open_to: found.unwrap_or_else(|| panic!("whom is `{name}` for?")).0 }
    };
    let mut all =
        Vec::from_iter(site.dispono("serve --routes --json").of_kind("route").into_iter().map(route));
    all.sort_by_key(|it| it.path == "/sign-out");
    assert!(all.len() > 80);
    all
}

fn busy_office() -> Office {
    let office = Office::new("grace = '0s'\n[review]\nfields = ['metadata.party']");
    let known = |id, class| {
        of_class(id, class).with("metadata", doc! { "party": format!("Party of {id}"), "pay": "Secret" })
    };
    office.site.folder.write(
        "policies/bundle.toml",
        "[attributes]\npay = { path = 'metadata.pay', type = 'string', optional = true }",
    );
    office.site.add([
        known("waits", "contract"),
        known("books", "ledger"),
        known("held", "contract"),
        record("gone"),
    ]);
    office.site.add([known("young", "contract").with(DUE, date("2999-01-01"))]);
    office.site.by("counsel", "hold place case --record held --reason Lawsuit").exits(0);
    office.site.run().exits(0);
    office
}

#[test]
fn every_route_is_open_to_its_roles_and_to_no_one_else() {
    let office = busy_office();
    let (routes, before) = (routes(&office.site), office.site.db.dump());
    for account in [""].into_iter().chain(SIGNED_IN.split(' ')) {
        let person = (!["", APPLICATION].contains(&account)).then(|| office.sign_in(account));
        let program = (!account.is_empty()).then(|| office.api(account));
        for Route { method, path, open_to } in &routes {
            let fields = [("id", "waits"), ("name", "case")];
            let reply = match (path.strip_prefix("/api/v1/"), &program, &person, method.as_str()) {
                (Some(path), Some(program), _, "GET") => program.get(path),
                (Some(path), Some(program), _, _) => program.post(path, json!({})),
                (None, _, Some(person), "GET") => person.get(&format!("{path}?id=waits&name=case")),
                (None, _, Some(person), _) => person.post(path, &fields),
                (None, Some(_), None, _) => continue,
                _ => Web::new().request(method, &office.console.at(path)).send(),
            };
            let expected: &[u16] = match account {
                _ if *open_to == ANYONE || open_to.split(' ').any(|it| it == account) => {
                    &[200, 303, 400, 404]
                }
                "" => &[401],
                _ => &[403],
            };
            assert!(
                expected.contains(&reply.status),
                "{} for `{account}` at {method} {path}: {:.3000}",
                reply.status,
                reply.text()
            );
            let policy = reply.header("content-security-policy").unwrap();
            assert!(policy.starts_with("default-src 'none'") && !policy.contains("script"), "{policy}");
        }
    }
    assert_eq!(office.site.db.dump(), before);

    let mara = office.api("mara");
    for (method, path) in [
        ("GET", "/api/v1/nothing"),
        ("GET", "/api/v2/holds"),
        ("DELETE", "/api/v1/holds/case"),
        ("PUT", "/api/v1/holds"),
    ] {
        let (web, url) = (Web::new(), office.console.at(path));
        web.request(method, &url).send().is(401);
        web.request(method, &url).bearer(&mara.1).send().is(404);
    }
    Web::new().get(&office.console.at("//api/v1/holds")).bearer(&mara.1).send().is(401);
}

#[test]
fn an_auditor_verifies_and_gets_proofs_and_changes_nothing() {
    let office = busy_office();
    let (otto, pages, before) = (office.api("otto"), office.sign_in("otto"), office.site.db.dump());
    assert_eq!(otto.does("log/verification", json!({}))["findings"], 0);
    assert_eq!(otto.does("holds/case/coverage", json!({}))["covers"], 1);
    pages.post("/log/verification", &[]).is(200);
    pages.post("/certificates", &[("since", "2020-01-01")]).is(200);
    otto.post("certificates", json!({})).is(400);
    let certificate = otto.does("certificates", json!({ "id": "gone", "number": "C-1" }));
    assert_eq!((&certificate["records"], &certificate["number"]), (&json!(1), &json!("C-1")));
    let work = certificate["work"].as_str().unwrap();
    let files = [0, 1, 2].map(|at| certificate["files"][at].as_str().unwrap());
    for name in files {
        office.site.folder.write(name, otto.get(&format!("work/{work}/{name}")).is(200).body);
        office.api("mara").get(&format!("work/{work}/{name}")).is(404);
    }
    office.site.dispono(&format!("log verify {}", files[2])).exits(0);
    otto.get(&format!(
        "work/{work}/{}",
        encoded(office.console.folder.path("console.key").to_str().unwrap())
    ))
    .is(404);
    assert_eq!(office.site.db.dump(), before);

    office.site.db.delete("dispositions", doc! {});
    office.site.edit("gone", doc! { STATE: "closed" });
    assert_ne!(otto.does("log/verification", json!({}))["findings"], 0);
}

#[test]
fn a_reviewer_sees_their_own_queue_with_the_allowed_fields_and_no_other_record() {
    let office = busy_office();
    let (rita, pages) = (office.api("rita"), office.sign_in("rita"));
    for path in ["reviews", "reviews?all=true"] {
        let queue = rita.all(path);
        assert_eq!((ids(&queue), &queue[0]["fields"]), (vec!["waits"], &json!(["Party of waits"])));
    }
    assert_eq!(ids(&office.api("ravi").all("reviews")), ["books", "waits"]);
    office.api("mara").get("reviews").says("books").never_says("Party of");
    let list = rita.does("destruction-lists", json!({}));
    let sheet = format!("/work/{}/destruction-list.csv", list["work"].as_str().unwrap());
    for reply in [
        rita.get("reviews"),
        rita.get("records/waits"),
        pages.get("/reviews"),
        pages.get("/records?id=waits"),
        pages.get(&sheet),
    ] {
        reply.is(200).says("waits").never_says("Secret").never_says("private title").never_says("INV-books");
    }
    assert_eq!(rita.read("records/waits")["history"], json!([]));

    let check = &rita.read("records/waits")["check"];
    let told_of = |id: &str| {
        let answer = json!({ "answer": "approve", "records": [{ "collection": "documents", "id": id, "check": check }] });
        [
            rita.get(&format!("records/{id}")).is(404).text(),
            rita.post("reviews", answer).text().replace(id, "ID"),
        ]
    };
    for id in ["books", "held", "young", "gone"] {
        assert_eq!(told_of(id), told_of("missing"));
    }
}

#[test]
fn a_role_that_is_taken_out_of_the_config_ends_at_once_with_its_results() {
    let office = busy_office();
    let (rita, pages) = (office.api("rita"), office.sign_in("rita"));
    let work = rita.does("destruction-lists", json!({}))["work"].as_str().unwrap().to_owned();
    let (result, file) = (format!("work/{work}"), format!("work/{work}/destruction-list.csv"));
    let ravi = office.api("ravi");
    for path in [&result, &file] {
        rita.get(path).is(200);
        ravi.get(path).is(404);
    }
    ravi.post("destruction-lists/answer", json!({ "list": work, "answer": "approve" })).is(404);

    edit_config(&office.site, |text| text.replace("group:legal-reviewers", "group:others"));
    rita.get("reviews").is(403);
    pages.get("/reviews").is(403);
    rita.get(&result).is(404);
    pages.get(&format!("/{file}")).is(404);
}

#[test]
fn a_draft_is_one_persons_and_no_name_leads_out_of_it() {
    let office = busy_office();
    edit_config(&office.site, |text| text.replace(r#""user:ada""#, r#""user:ada", "user:otto""#));
    let (ada, before) = (office.api("ada"), office.site.folder.files());
    let save = |name: &str, text: &str| ada.post("draft/file", json!({ "name": name, "text": text }));
    assert_eq!(save("rules.cedar", "\npermit (").is(200).json()["fault"]["line"], 2);
    assert_eq!(save("rules.cedar", PERMIT_ALL).is(200).json()["fault"], Value::Null);
    assert_eq!(office.api("otto").read("draft/file?name=rules.cedar")["text"], APPROVALS);
    ada.post("draft/comparison", json!({})).is(200).says("waits").says("books").never_says("young");
    assert!(ada.get("draft/bundle").is(200).body.starts_with(b"PK"));

    let in_force = office.site.folder.path("policies/rules.cedar").display().to_string();
    for name in [
        "../x.cedar",
        "../../../policies/rules.cedar",
        "tests/../../../../dispono.toml",
        "tests//x.toml",
        "..\\x.cedar",
        "x\0.cedar",
        "x.wasm",
        &in_force,
    ] {
        save(name, PERMIT_ALL).is(400).says("cannot be edited here");
        ada.get(&format!("draft/file?name={}", encoded(name))).is(400);
    }
    ada.does("draft/discard", json!({}));
    assert_eq!(ada.read("draft/file?name=rules.cedar")["text"], APPROVALS);
    assert_eq!(office.site.folder.files(), before);
}
