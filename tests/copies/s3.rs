//! Content in a bucket: versions, locks, and a store that fails.

use aws_sdk_s3::primitives::DateTime;
use aws_sdk_s3::types::ObjectLockMode;

use crate::support::cloud::{Cloud, place};
use crate::support::flaky_s3::{Answer, Request, error};
use crate::support::mongod::{free_port, wait};
use crate::support::seaweed::{Bucket, Kind};
use crate::support::*;

#[test]
fn every_version_and_marker_of_exactly_that_key_goes() {
    let cloud = Cloud::new(Kind::Versioned);
    cloud.add([record("1").rendition("hidden"), record("12").held(), record("1-a").held()]);
    cloud.add_rows(&[record("never-there")]);
    for key in ["dms/files/1", "dms/hidden", "files/1"] {
        cloud.bucket.put(key, "newer");
    }
    cloud.bucket.hide("dms/hidden");
    cloud.run().exits(0);
    assert_eq!(cloud.bucket.entries(), ["dms/files/1-a", "dms/files/12", "files/1"]);
    cloud.assert_copies("1", &[("files/1", "deleted"), ("hidden", "deleted")]);
    cloud.assert_copies("never-there", &[("files/never-there", "absent")]);
}

#[test]
fn more_versions_than_a_page_or_a_request_holds_go_in_few_requests() {
    let cloud = Cloud::new(Kind::Versioned);
    cloud.add((0..20).map(|n| record(&n.to_string())));
    (0..1010).for_each(|_| _ = cloud.bucket.put("dms/files/1", ""));
    let (sender, deletions) = std::sync::mpsc::channel();
    cloud.s3.answers(move |request| {
        assert!(!request.line.starts_with("DELETE"));
        sender.send(request.deletes()).unwrap();
        Answer::Real
    });
    assert_eq!(cloud.run().exits(0).tally()["copies"]["deleted"], 20);
    assert_eq!(cloud.bucket.entries(), [""; 0]);
    assert!((2..10).contains(&deletions.try_iter().filter(|deletes| *deletes).count()));
}

#[test]
fn an_encoded_listing_is_decoded() {
    let cloud = Cloud::new(Kind::Plain);
    cloud.add([record("a b+é")]);
    let mut is_deleted = false;
    // As AWS answers. The server of the tests does not encode.
    cloud.s3.answers(move |request| {
        is_deleted |= request.deletes();
        let version = "<Version><Key>dms/files/a+b%2B%C3%A9</Key><VersionId>null</VersionId><IsLatest>true</IsLatest></Version>";
        let listing = format!("<ListVersionsResult><EncodingType>url</EncodingType>{version}</ListVersionsResult>");
        if request.lists() && !is_deleted { Answer::Own(200, listing) } else { Answer::Real }
    });
    cloud.run().exits(0);
    assert_eq!(cloud.bucket.entries(), [""; 0]);
}

#[test]
fn a_key_that_the_store_has_rewritten_is_never_called_absent() {
    let cloud = Cloud::new(Kind::Versioned);
    cloud.add([record("a").files(["x//y", "/z", "../outside", "w\\v"]), record("b")]);
    cloud.run().exits(1).decides("a", "error", "`../outside`");
    assert_eq!((cloud.state("a"), cloud.bucket.entries().len()), ("closed".into(), 4));
}

#[test]
fn a_lock_that_can_be_seen_before_the_claim_keeps_the_whole_record() {
    let cloud = Cloud::new(Kind::Lockable);
    cloud.configure("grace = \"7d\"\n[[derived]]\nprefix = \"cache/{id}/\"");
    cloud.add(["early", "late", "cached", "free"].map(|id| record(id).rendition("logo")));
    cloud.add([record("keeper").rendition("logo").held()]);
    let lock = |key: &str| cloud.bucket.set_legal_hold(key, &cloud.bucket.put(key, "locked"), true);
    ["dms/logo", "dms/cache/cached/1"].into_iter().for_each(lock);
    let request = cloud
        .bucket
        .client
        .put_object()
        .bucket(&cloud.bucket.name)
        .key("dms/files/early")
        .body(vec![0].into());
    let until = DateTime::from_secs(4_102_444_800);
    wait(request.object_lock_mode(ObjectLockMode::Governance).object_lock_retain_until_date(until).send())
        .unwrap();
    cloud.bucket.put("dms/files/early", "a newer version, with no lock");

    cloud.dispono("plan --json").exits(1).decides("cached", "error", "`cache/cached/1` has a legal hold");
    cloud.run().exits(1).decides("early", "error", "`files/early` is under Object Lock until 2100-01-01");
    lock("dms/files/late");
    let mut expected = cloud.bucket.entries();
    expected.retain(|key| key != "dms/files/free");
    cloud.end_grace();
    cloud.run().exits(1).decides("late", "error", "has a legal hold");
    assert_eq!(cloud.bucket.entries(), expected);
    assert_eq!(
        ["early", "late", "cached", "free"].map(|id| cloud.state(id)),
        ["closed", "closed", "closed", "disposed"]
    );
}

#[test]
fn a_lock_after_the_claim_is_refused_and_never_hidden_until_it_ends() {
    let cloud = Cloud::new(Kind::Lockable);
    cloud.add([record("a").rendition("preview"), record("b")]);
    let version = cloud.bucket.put("dms/files/a", "locked");
    let ran = cloud.run_with(step::CLAIMED, || cloud.bucket.set_legal_hold("dms/files/a", &version, true));
    ran.exits(1).says("AccessDenied");
    cloud.run().exits(1);
    cloud.assert_copies("a", &[("files/a", "refused"), ("preview", "deleted")]);
    assert_eq!([cloud.state("a"), cloud.state("b")], ["disposing", "disposed"]);
    assert_eq!(
        (cloud.bucket.entries(), cloud.bucket.get("dms/files/a").unwrap()),
        (vec!["dms/files/a".into()], b"locked".into())
    );

    cloud.bucket.set_legal_hold("dms/files/a", &version, false);
    cloud.run().exits(0);
    assert_eq!((cloud.state("a"), cloud.bucket.entries().len()), ("disposed".into(), 0));
}

#[test]
fn a_wrong_bucket_prefix_or_server_stops_the_run() {
    let cloud = Cloud::new(Kind::Plain);
    cloud.add([record("a")]);
    cloud.dispono("init").exits(0);
    let (name, port) = (&cloud.bucket.name, cloud.s3.port);
    for (place, words) in [
        (place(name, "other", port), "has no marker"),
        (place(&Bucket::new(Kind::Plain).name, "dms", port), "has no marker"),
        (place("missing", "dms", port), "NoSuchBucket"),
        (place(name, "dms", free_port()), "is out of reach"),
    ] {
        cloud.keep_content(&place);
        cloud.run().exits(3).says(words);
        assert!(cloud.dispono("init").code >= Some(2));
    }
    cloud.keep_content(&place(name, "dms/", port));
    let denied = cloud.folder.command("run").env("AWS_SECRET_ACCESS_KEY", "hunter2").output().unwrap();
    Ran::from(denied).exits(3).says("SignatureDoesNotMatch").never_says("hunter2");
    assert_eq!(cloud.state("a"), "closed");
    cloud.run().exits(0);
}

/// Under `fault`, a run exits with `code`, and disposes only of what is gone. The next one finishes.
#[track_caller]
fn survives(code: i32, words: &str, fault: impl FnMut(&Request) -> Answer + Send + 'static) -> Cloud {
    let cloud = Cloud::new(Kind::Versioned);
    cloud.add([record("a"), record("b"), record("held").held()]);
    cloud.dispono("init").exits(0);
    cloud.keep_content(&(place(&cloud.bucket.name, "dms", cloud.s3.port) + "timeout = \"2s\""));
    cloud.s3.answers(fault);
    cloud.run().exits(code).says(words);
    for id in ["a", "b"] {
        assert!(
            cloud.state(id) != "disposed" || !cloud.bucket.entries().contains(&format!("dms/files/{id}"))
        );
    }
    cloud.keep_content(&place(&cloud.bucket.name, "dms", cloud.s3.port));
    cloud.s3.recovers();
    cloud.run().exits(0);
    assert_eq!([cloud.state("a"), cloud.state("b")], ["disposed"; 2]);
    assert_eq!(cloud.bucket.entries(), ["dms/files/held"]);
    cloud
}

fn on_deletion(mut answer: impl FnMut() -> Answer) -> impl FnMut(&Request) -> Answer {
    move |request| if request.deletes() { answer() } else { Answer::Real }
}

#[test]
fn a_store_that_is_down_or_never_answers_loses_nothing() {
    survives(3, "InternalError", on_deletion(|| Answer::Own(500, error("InternalError"))));
    survives(3, "timeout", on_deletion(|| Answer::Never));
    survives(3, "is out of reach", |it| {
        if it.lists() { Answer::Own(503, error("SlowDown")) } else { Answer::Real }
    });
}

#[test]
fn a_store_that_denies_access_loses_nothing() {
    survives(1, "AccessDenied", on_deletion(|| Answer::Own(403, error("AccessDenied"))));
    survives(1, "AccessDenied", |it| {
        if it.lists() { Answer::Own(403, error("AccessDenied")) } else { Answer::Real }
    });
}

#[test]
fn a_store_that_does_not_tell_the_truth_is_not_believed() {
    survives(1, "still lists it", on_deletion(|| Answer::Own(200, "<DeleteResult/>".into())));
    survives(1, "does not list it", |it| {
        if it.lists() { Answer::Own(200, "<ListVersionsResult/>".into()) } else { Answer::Real }
    });
    let cloud = survives(0, "", on_deletion(|| Answer::DespiteSuccess(500, error("InternalError"))));
    cloud.assert_copies("a", &[("files/a", "deleted")]);
}

#[test]
fn a_batch_that_fails_halfway_is_tried_again_for_what_is_left() {
    let per_key = |code: &str| {
        format!("<DeleteResult><Error><Key>dms/files/b</Key><Code>{code}</Code></Error></DeleteResult>")
    };
    let mut answers = vec![Answer::Own(200, per_key("SlowDown")), Answer::Own(503, error("SlowDown"))];
    survives(0, "", on_deletion(move || answers.pop().unwrap_or(Answer::Real)));

    let only_b_fails = move |request: &Request| match request.deletes() && request.body.contains("files/b") {
        true => Answer::Own(200, per_key("AccessDenied")),
        false => Answer::Real,
    };
    assert_eq!(
        survives(1, "`files/b` is not destroyed", only_b_fails).steps("a"),
        ["mark", "claim", "disposed"]
    );
}

#[test]
fn a_key_that_the_store_serves_but_lists_as_a_folder_is_never_called_absent() {
    let cloud = Cloud::new(Kind::Plain);
    cloud.add([record("a"), record("a/b").held()]);
    cloud.run().exits(1).says("does not list it");
    assert_eq!(cloud.state("a"), "closed");
}

#[test]
fn a_listing_is_read_past_a_page_that_has_only_longer_keys() {
    let cloud = Cloud::new(Kind::Plain);
    cloud.add([record("a"), record("a-1").held()]);
    let page = |key: &str, more: &str| {
        let version = format!(
            "<Version><Key>{key}</Key><VersionId>null</VersionId><IsLatest>true</IsLatest></Version>"
        );
        Answer::Own(200, format!("<ListVersionsResult>{more}{version}</ListVersionsResult>"))
    };
    let mut is_deleted = false;
    cloud.s3.answers(move |request| {
        is_deleted |= request.deletes();
        if is_deleted || !request.lists() {
            Answer::Real
        } else if request.line.contains("key-marker") {
            page("dms/files/a", "")
        } else {
            page(
                "dms/files/a-1",
                "<IsTruncated>true</IsTruncated><NextKeyMarker>dms/files/a-1</NextKeyMarker>",
            )
        }
    });
    cloud.run().exits(0);
    assert_eq!(cloud.bucket.entries(), ["dms/files/a-1"]);
}
