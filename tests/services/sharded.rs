//! Through `mongos`, on two shards, with the oldest MongoDB that Dispono supports and with a current one.

use bson::doc;

use crate::copies::gridfs;
use crate::operation::workers::{finish, start};
use crate::support::cluster::Cluster;
use crate::support::*;

fn with_the_advised_keys(cluster: &Cluster) -> Site {
    let site = cluster.site();
    for collection in ["documents", "dossiers", "dispositions"] {
        cluster.shard(&site, collection, doc! { "_id": "hashed" });
    }
    cluster.shard(&site, "versions", doc! { "documentId": "hashed" });
    cluster.shard(&site, "objects", doc! { "_id": "hashed" });
    site
}

fn two_workers_see_records_through(cluster: &Cluster) {
    let site = with_the_advised_keys(cluster);
    (0..6).for_each(|n| site.add_dossier(&format!("D{n}")));
    let one = |n: usize| record(&n.to_string()).files([format!("own/{n}"), format!("shared/{}", n / 2)]);
    site.add((0..120).map(|n| one(n).in_dossier(&format!("D{}", n / 20))));
    let spread = site.db.command(doc! { "collStats": "documents" });
    let shards = spread.get_document("shards").unwrap().values();
    assert_eq!(shards.filter(|it| it.as_document().unwrap().get_i32("count").unwrap() > 0).count(), 2);
    site.db.command(doc! { "collMod": "documents", "validator": { "class": { "$exists": true } } });
    site.dispono("init --guard").exits(0);
    site.configure("max_rate = 30");
    assert_eq!(site.run().exits(0).tally()["marked"], 120);

    site.hold_dossier("D5");
    site.dispono("hold place case --record 0 --reason r").exits(0);
    site.end_grace();
    [(); 2].map(|()| start(&site, "run")).into_iter().for_each(|worker| drop(finish(worker).exits(0)));
    [0].into_iter().chain(100..120).for_each(|n| site.assert_intact(&n.to_string()));
    site.assert_disposed("1", &[("own/1", "deleted"), ("shared/0", "shared")]);
    for n in 2..100 {
        assert_eq!(site.state(&n.to_string()), "disposed");
        assert!(!site.has_file(&format!("own/{n}")) && !site.has_file(&format!("shared/{}", n / 2)), "{n}");
    }
    site.end_quarantine();
    for command in ["run", "log verify", "log replay", "doctor", "status", "report", "certificate 1"] {
        site.dispono(command).exits(0);
    }
    assert_eq!(site.db.find("objects", doc! { "key": "own/1" }), []);
}

fn the_fences_and_a_takeover_reach_across_shards(cluster: &Cluster) {
    let site = with_the_advised_keys(cluster);
    (0..8).for_each(|n| site.add_dossier(&format!("D{n}")));
    site.add((0..8).map(|n| record(&n.to_string()).in_dossier(&format!("D{n}"))));
    site.dispono("init").exits(0);
    site.crash_at(step::MARK_COMMITS);
    site.run_with(step::CLAIM_HAS_READ, || site.hold_dossier("D3")).exits(0);
    site.assert_intact("3");
    site.assert_destroyed("4");
}

fn a_stub_must_keep_the_shard_key(cluster: &Cluster) {
    let site = cluster.site();
    cluster.shard(&site, "documents", doc! { "region": "hashed" });
    site.add((0..8).map(|n| record(&n.to_string()).with("region", n)));
    site.dispono("init").exits(0);
    site.run().exits(1).decides("3", "error", "add `region` to `keep`");
    site.assert_intact("3");
    site.configure("grace = \"0s\"\n[stub]\nkeep = [\"region\"]");
    assert_eq!(site.run().exits(0).tally()["disposed"], 8);
}

fn a_tenant_may_lead_the_shard_key(cluster: &Cluster) {
    let site = cluster.site();
    cluster.shard(&site, "documents", doc! { "tenant": 1, "_id": "hashed" });
    cluster.shard(&site, "dispositions", doc! { "_id": 1 });
    site.add((0..8).map(|n| record(&n.to_string()).with("tenant", ["acme", "zeta"][n % 2])));
    site.dispono("init").exits(0);
    assert_eq!(site.run().exits(0).tally()["disposed"], 8);
}

fn a_held_document_stays_when_another_shard_has_a_due_one_with_an_equal_id(cluster: &Cluster) {
    let site = cluster.site();
    site.db.command(doc! { "create": "notes", "collation": { "locale": "en", "strength": 2 } });
    cluster.shard(&site, "notes", doc! { "_id": "hashed" });
    site.db.insert("notes", [doc! { "_id": "other", "at": days_ago(1) }]);
    // Two ids that hash to one shard are refused as duplicates.
    let is_taken = |n: &i32| {
        site.db.insert("notes", [doc! { "_id": format!("ab{n}"), "at": days_ago(1) }]);
        let held = doc! { "_id": format!("AB{n}"), "at": days_ago(1), "holds": ["h"] };
        !site.db.command(doc! { "insert": "notes", "documents": [held] }).contains_key("writeErrors")
    };
    let n = (1..50).find(is_taken).unwrap();
    site.configure("grace = \"0s\"\n[collections.notes]\ndate = \"at\"");
    site.dispono("init").exits(0);
    site.run().exits(1).decides(&format!("ab{n}"), "error", "has two documents with one id");
    assert_eq!(site.db.find("notes", doc! { "holds": "h" }).len(), 1);
    assert_eq!(site.ids("notes").len(), 2);
}

fn a_write_that_reaches_a_row_on_each_shard_is_refused(cluster: &Cluster) {
    let site = cluster.site();
    cluster.shard(&site, "dossiers", doc! { "region": "hashed" });
    site.db.insert("dossiers", [doc! { "_id": "D", "region": 0, "holds": [] }]);
    let twin =
        |region| doc! { "insert": "dossiers", "documents": [{ "_id": "D", "region": region, "holds": [] }] };
    assert!((1..50).any(|region| !site.db.command(twin(region)).contains_key("writeErrors")));
    site.add([record("a").in_dossier("D"), record("b")]);
    site.dispono("init").exits(0);
    site.run().exits(1).decides("a", "error", "a write meant for 1 matched 2 rows");
    site.assert_intact("a");
    site.assert_destroyed("b");
}

fn gridfs_chunks_may_be_sharded(cluster: &Cluster) {
    let site = cluster.site();
    cluster.shard(&site, "fs.chunks", doc! { "files_id": 1, "n": 1 });
    site.keep_content("url = \"gridfs://fs\"");
    site.add_rows(&[record("a")]);
    gridfs::upload(&site, "files/a", "some chunks");
    site.dispono("init").exits(0);
    site.run().exits(0);
    site.assert_copies("a", &[("files/a", "deleted")]);
    assert_eq!(site.db.find("fs.chunks", doc! {}).len(), 1);
}

fn the_documented_roles_are_enough_to_see_the_shard_key(cluster: &Cluster) {
    let site = cluster.site();
    cluster.shard(&site, "documents", doc! { "region": "hashed" });
    site.add((0..8).map(|n| record(&n.to_string()).with("region", n)));
    site.dispono("init").exits(0);
    let site = site.for_the_job("grace = \"0s\"");
    site.run().exits(1).decides("3", "error", "add `region` to `keep`");
    (0..8).for_each(|n| site.assert_intact(&n.to_string()));
    site.by("auditor", "plan").exits(0);
    site.configure("grace = \"0s\"\n[stub]\nkeep = [\"region\"]");
    assert_eq!(site.run().exits(0).tally()["disposed"], 8);
    assert_eq!(site.db.find("documents", doc! { "title": { "$exists": true } }), []);
}

/// All in one test, since a cluster is slow to start.
fn the_job_runs_on(cluster: &Cluster) {
    two_workers_see_records_through(cluster);
    the_fences_and_a_takeover_reach_across_shards(cluster);
    a_tenant_may_lead_the_shard_key(cluster);
    a_stub_must_keep_the_shard_key(cluster);
    a_held_document_stays_when_another_shard_has_a_due_one_with_an_equal_id(cluster);
    a_write_that_reaches_a_row_on_each_shard_is_refused(cluster);
    gridfs_chunks_may_be_sharded(cluster);
}

#[test]
fn the_job_runs_on_a_sharded_cluster() {
    the_job_runs_on(&Cluster::sharded());
}

#[test]
fn the_job_runs_on_the_oldest_sharded_cluster_and_with_the_documented_roles() {
    let cluster = Cluster::oldest_sharded();
    the_documented_roles_are_enough_to_see_the_shard_key(&cluster);
    the_job_runs_on(&cluster);
}
