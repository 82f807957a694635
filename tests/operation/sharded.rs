//! Through `mongos`, on two shards.

use bson::{Document, doc};

use super::workers::{finish, start};
use crate::support::cluster::Cluster;
use crate::support::*;

/// Hashed keys spread the rows over both shards from the start.
fn shard(cluster: &Cluster, site: &Site, collection: &str, key: Document) {
    cluster.admin(doc! { "shardCollection": format!("{}.{collection}", site.db.0.name()), "key": key });
}

fn with_the_advised_keys(cluster: &Cluster) -> Site {
    let site = cluster.site();
    for collection in ["documents", "dossiers", "dispositions"] {
        shard(cluster, &site, collection, doc! { "_id": "hashed" });
    }
    shard(cluster, &site, "versions", doc! { "documentId": "hashed" });
    shard(cluster, &site, "objects", doc! { "_id": "hashed" });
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
    shard(cluster, &site, "documents", doc! { "region": "hashed" });
    site.add((0..8).map(|n| record(&n.to_string()).with("region", n)));
    site.dispono("init").exits(0);
    site.run().exits(1).decides("3", "error", "add `region` to `keep`");
    site.assert_intact("3");
    site.configure("grace = \"0s\"\n[stub]\nkeep = [\"region\"]");
    assert_eq!(site.run().exits(0).tally()["disposed"], 8);
}

fn a_tenant_may_lead_the_shard_key(cluster: &Cluster) {
    let site = cluster.site();
    shard(cluster, &site, "documents", doc! { "tenant": 1, "_id": "hashed" });
    shard(cluster, &site, "dispositions", doc! { "_id": 1 });
    site.add((0..8).map(|n| record(&n.to_string()).with("tenant", ["acme", "zeta"][n % 2])));
    site.dispono("init").exits(0);
    assert_eq!(site.run().exits(0).tally()["disposed"], 8);
}

/// One test, since a cluster is slow to start.
#[test]
fn the_job_runs_on_a_sharded_cluster() {
    let cluster = Cluster::sharded();
    two_workers_see_records_through(&cluster);
    the_fences_and_a_takeover_reach_across_shards(&cluster);
    a_tenant_may_lead_the_shard_key(&cluster);
    a_stub_must_keep_the_shard_key(&cluster);
}
