//! Every route, with who may use it. Nothing else is served.

use std::sync::LazyLock;

use super::operations::{
    self, drafts, erasures, evidence, holds, imports, overview, records, results, reviews, sign_in,
};
use super::route::Kind::{Flag, Number, Objects, Required, Text, Texts};
use super::route::{Parameter, Route, api, get, plain_api, post};
use super::who::Who;
use crate::api::console::Access::{Application, Auditor, Author, Counsel, Manager, Reviewer};

const STAFF: Who = Who::With(&[Manager, Counsel, Author, Auditor]);
const QUEUE: Who = Who::With(&[Manager, Counsel, Auditor, Reviewer]);
const RECORDS: Who = Who::With(&[Manager, Counsel, Author, Auditor, Reviewer, Application]);
const REVIEWER: Who = Who::With(&[Reviewer]);
const MANAGER: Who = Who::With(&[Manager]);
const REPORTS: Who = Who::With(&[Manager, Application]);
const LISTS: Who = Who::With(&[Manager, Reviewer]);
const SEES_HOLDS: Who = Who::With(&[Manager, Counsel, Auditor, Application]);
const PLACES_HOLDS: Who = Who::With(&[Counsel, Application]);
const COUNSEL: Who = Who::With(&[Counsel]);
const EVIDENCE: Who = Who::With(&[Manager, Counsel, Auditor]);
const AUTHOR: Who = Who::With(&[Author]);

const AFTER: Parameter = ("after", Text, "The `next` of the page before.");
const LIMIT: Parameter = ("limit", Number, "How many at most: 50 by default, and up to 500.");
const COLLECTION: Parameter = ("collection", Text, "The record's collection, where several have its id.");
const REASON: Parameter = ("reason", Required, "For the log.");
const CLASS: Parameter = ("class", Text, "Only this class.");
const SCHEDULE: Parameter = ("schedule", Text, "Only this schedule.");
const SINCE: Parameter = ("since", Text, "The first day, in UTC, or a time.");
const UNTIL: Parameter = ("until", Text, "The last day, in UTC, or a time.");
const RECORD: Parameter = ("id", Text, "A record's id or registration number.");
const IDS: Parameter = ("records", Texts, "Ids or registration numbers.");
const DOSSIERS: Parameter = ("dossiers", Texts, "The ids of dossiers.");
const PARENTS: Parameter = ("parents", Texts, "Parents, each as `NAME/ID`.");
const HOLD: &[Parameter] = &[
    ("name", Required, "To use a name again adds to that hold."),
    IDS,
    DOSSIERS,
    PARENTS,
    (
        "clauses",
        Objects,
        "Each has a `field`, a `test` (`is`, `is_not`, `contains`, `at_least` or `at_most`) and a `value`. All must hold.",
    ),
    ("covers_the_unknown", Flag, "A clause also holds for a record that lacks its field."),
    ("reason", Text, "For the log. Only a preview needs none."),
];
const ANSWER: Parameter = ("answer", Required, "`approve`, `reject`, `extend`, `transfer` or `permanent`.");
const ANSWER_REASON: Parameter = ("reason", Text, "Needed for an answer that keeps a record.");
const ASK_AGAIN: Parameter = ("until", Text, "When to ask again: a date, or a period such as `2 years`.");
const ROLE: Parameter = ("role", Text, "Needed by someone who has several of a record's roles.");

pub static ALL: LazyLock<Vec<Route>> =
    LazyLock::new(|| [entrance(), pages(), drafting(), json()].into_iter().flatten().collect());

#[rustfmt::skip]
fn entrance() -> Vec<Route> {
    vec![
        get("/healthz", Who::Anyone, operations::health, ""),
        get("/style.css", Who::Anyone, operations::style, ""),
        get("/icon.svg", Who::Anyone, operations::icon, ""),
        get("/open", Who::Anyone, sign_in::by_the_secret, ""),
        get("/sign-in/start", Who::Anyone, sign_in::begin, ""),
        get("/signed-in", Who::Anyone, sign_in::finish, ""),
        post("/sign-out", Who::SignedIn, sign_in::end, "", ""),
        get("/", Who::SignedIn, overview::home, "overview.html"),
        get("/roles", Who::SignedIn, operations::nothing, "roles.html"),
        post("/roles", Who::SignedIn, sign_in::try_a_role, "", "/roles"),
        get("/work/{work}", Who::SignedIn, results::result, "work.html"),
        get("/work/{work}/{file}", Who::SignedIn, results::file, ""),
    ]
}

#[rustfmt::skip]
fn pages() -> Vec<Route> {
    vec![
        get("/overdue", STAFF, overview::status, "overdue.html"),
        get("/going", QUEUE, reviews::going, "going.html"),
        Route { form: "/records", ..get("/records", RECORDS, records::search, "record.html") },
        post("/restores", MANAGER, records::restore, "restore.html", "/records").after(records::show),
        post("/events", MANAGER, records::event, "event.html", "/records").after(records::show),
        get("/reviews", QUEUE, reviews::waiting, "reviews.html"),
        post("/reviews", REVIEWER, reviews::answer, "answer.html", "/reviews").after(reviews::selection),
        post("/destruction-lists", LISTS, reviews::make_a_list, "list.html", "/reviews"),
        post("/destruction-lists/answer", REVIEWER, reviews::answer_a_list, "list_answer.html", "").after(reviews::list),
        get("/holds", EVIDENCE, holds::list, "holds.html"),
        get("/holds/history", EVIDENCE, holds::history, "hold_history.html"),
        get("/holds/new", COUNSEL, holds::form, "hold_form.html"),
        post("/holds/new", COUNSEL, holds::place, "hold_place.html", "/holds/new").after(holds::preview),
        get("/hold", EVIDENCE, holds::show, "hold.html"),
        post("/hold/coverage", EVIDENCE, holds::coverage, "hold_coverage.html", ""),
        post("/hold/release", COUNSEL, holds::release, "hold_release.html", "/hold").after(holds::coverage),
        get("/erasures", MANAGER, erasures::list, "erasures.html"),
        post("/erasures", MANAGER, erasures::open, "erasure_open.html", "/erasures").after(erasures::preview),
        get("/erasures/{request}", MANAGER, erasures::show, "erasure.html"),
        get("/erasures/{request}/letter", MANAGER, erasures::letter, ""),
        post("/erasures/{request}/cancel", MANAGER, erasures::cancel, "erasure_cancel.html", "").after(erasures::show),
        get("/certificates", EVIDENCE, operations::nothing, "certificates.html"),
        post("/certificates", EVIDENCE, evidence::certificate, "certificate.html", "/certificates"),
        Route { form: "/log", ..get("/log", EVIDENCE, evidence::entries, "log.html") },
        post("/log/verification", EVIDENCE, evidence::verify, "verified.html", ""),
    ]
}

#[rustfmt::skip]
fn drafting() -> Vec<Route> {
    vec![
        get("/draft", AUTHOR, drafts::show, "draft.html"),
        get("/draft/file", AUTHOR, drafts::file, "draft_file.html"),
        post("/draft/file", AUTHOR, drafts::save, "draft_file.html", "/draft/file").up_to_mib(16),
        get("/draft/schedule", AUTHOR, drafts::rows, "draft_schedule.html"),
        get("/draft/row", AUTHOR, drafts::row, "draft_row.html"),
        post("/draft/row", AUTHOR, drafts::set_row, "draft_row.html", "/draft/row"),
        post("/draft/tests", AUTHOR, drafts::test, "draft_tests.html", "/draft"),
        post("/draft/comparison", AUTHOR, drafts::compare, "draft_comparison.html", "/draft"),
        get("/draft/bundle", AUTHOR, drafts::download, ""),
        post("/draft/discard", AUTHOR, drafts::discard, "draft_discard.html", "/draft").after(operations::nothing),
        get("/draft/sheet", AUTHOR, operations::nothing, "import_sheet.html"),
        post("/draft/sheet", AUTHOR, imports::upload, "import_columns.html", "/draft/sheet").up_to_mib(16),
        get("/draft/columns", AUTHOR, imports::headings, "import_columns.html"),
        post("/draft/import", AUTHOR, imports::import, "import.html", "/draft/columns").after(imports::preview),
    ]
}

#[rustfmt::skip]
fn json() -> Vec<Route> {
    vec![
        plain_api("GET /api/v1/openapi.json", Who::SignedIn, operations::description, "This document"),
        plain_api("GET /api/v1/work/{work}", Who::SignedIn, results::result, "The result of a POST that answered 202"),
        plain_api("GET /api/v1/work/{work}/{file}", Who::SignedIn, results::file, "A file that a POST made"),
        api("GET /api/v1/status", STAFF, overview::status, "How the job stands, with counts of its records"),
        api("GET /api/v1/records", QUEUE, reviews::going, "The records that will go with no further approval").taking(&[AFTER, LIMIT]),
        api("GET /api/v1/records/{id}", RECORDS, records::show, "Whether a record may be deleted, whether it is held, and why").taking(&[COLLECTION]),
        api("POST /api/v1/restores", MANAGER, records::restore, "Undo a record's mark").taking(&[RECORD, COLLECTION, REASON]),
        api("POST /api/v1/events", REPORTS, records::event, "Record an event for a record or a dossier").taking(&[
            ("event", Required, "Its name in the bundle."), RECORD, COLLECTION, ("dossier", Text, "In place of `id`."),
            ("at", Text, "When it happened. By default, now."), ("reason", Text, "For the log."),
            ("replace", Flag, "Also replace a later date, which shortens the retention. Only a manager may."),
        ]),
        api("GET /api/v1/reviews", QUEUE, reviews::waiting, "The records that await approval")
            .taking(&[CLASS, SCHEDULE, ("all", Flag, "Other roles' too, for a reviewer who has further access."), AFTER, LIMIT]),
        api("POST /api/v1/reviews", REVIEWER, reviews::answer, "Answer for records as they were listed").taking(&[
            ANSWER, ("records", Objects, "Items of the list, each with at least its `collection`, `id` and `check`."),
            ANSWER_REASON, ASK_AGAIN, ROLE,
        ]),
        api("POST /api/v1/destruction-lists", LISTS, reviews::make_a_list, "Make a destruction list").taking(&[CLASS, SCHEDULE]),
        api("POST /api/v1/destruction-lists/answer", REVIEWER, reviews::answer_a_list, "Answer for a whole list").taking(&[
            ("list", Required, "Its `work`."), ANSWER, ("except", Texts, "The records to leave out."),
            ("except_schedules", Texts, "The series to leave out."), ANSWER_REASON, ASK_AGAIN, ROLE,
        ]),
        api("GET /api/v1/holds", SEES_HOLDS, holds::list, "The holds in force").taking(&[AFTER, LIMIT]),
        api("POST /api/v1/holds", PLACES_HOLDS, holds::place, "Place a hold").taking(HOLD),
        api("GET /api/v1/holds/{name}", SEES_HOLDS, holds::show, "What a hold names").taking(&[AFTER, LIMIT]),
        api("POST /api/v1/holds/{name}/coverage", SEES_HOLDS, holds::coverage, "Count what a hold covers"),
        api("POST /api/v1/holds/{name}/release", COUNSEL, holds::release, "Release a hold, or the part that is named")
            .taking(&[REASON, IDS, DOSSIERS, PARENTS, ("whole", Flag, "Needed to release all of it.")]),
        api("POST /api/v1/hold-previews", PLACES_HOLDS, holds::preview, "What a hold would cover").taking(HOLD),
        api("GET /api/v1/hold-history", EVIDENCE, holds::history, "Every placing and release, the latest first").taking(&[AFTER, LIMIT]),
        api("GET /api/v1/erasures", MANAGER, erasures::list, "Erasure requests").taking(&[("all", Flag, "The ended ones too."), AFTER, LIMIT]),
        api("POST /api/v1/erasures", REPORTS, erasures::open, "Open an erasure request").taking(&[
            ("subjects", Texts, "The values that stand for one person."), REASON,
            ("received", Text, "By default, now."), ("deadline", Text, "By default, a month after that."),
        ]),
        api("GET /api/v1/erasures/{request}", REPORTS, erasures::show, "How an erasure request stands"),
        api("POST /api/v1/erasures/{request}/cancel", MANAGER, erasures::cancel, "Cancel an erasure request").taking(&[REASON]),
        api("GET /api/v1/log", EVIDENCE, evidence::entries, "The log, the latest first")
            .taking(&[RECORD, COLLECTION, ("kind", Text, "Only this kind of entry."), ("run", Text, "Only this run's."), SINCE, UNTIL, AFTER, LIMIT]),
        api("POST /api/v1/log/verification", EVIDENCE, evidence::verify, "Verify the log"),
        api("POST /api/v1/certificates", EVIDENCE, evidence::certificate, "Make a certificate, with its annex and its proof")
            .taking(&[RECORD, COLLECTION, ("run", Text, "What this run destroyed."), SINCE, UNTIL, ("number", Text, "Your own number for it.")]),
        api("GET /api/v1/draft", AUTHOR, drafts::show, "Your draft of the bundle, and whether it loads"),
        api("GET /api/v1/draft/file", AUTHOR, drafts::file, "One file of your draft").taking(&[("name", Required, "Such as `rules.cedar`.")]),
        api("POST /api/v1/draft/file", AUTHOR, drafts::save, "Save a file in your draft")
            .taking(&[("name", Required, "Such as `rules.cedar`."), ("text", Required, "If it is empty, the file is removed.")]).up_to_mib(16),
        plain_api("POST /api/v1/draft/tests", AUTHOR, drafts::test, "Run your draft's tests"),
        plain_api("POST /api/v1/draft/comparison", AUTHOR, drafts::compare, "What your draft would change for the real records"),
        plain_api("GET /api/v1/draft/bundle", AUTHOR, drafts::download, "Your draft, as a zip file"),
        plain_api("POST /api/v1/draft/discard", AUTHOR, drafts::discard, "Discard your draft"),
    ]
}
