//! Everything at once, on a replica set of three: kills, a new primary, lost replies, holds and uploads.

use std::collections::BTreeSet;
use std::time::Duration;

use bson::doc;
use fastrand::Rng;

use super::workers::{finish, start};
use crate::support::cluster::Cluster;
use crate::support::mongod::wait;
use crate::support::*;

const RECORDS: usize = 900;
const ROUNDS: usize = 150;

fn shared_key(n: usize) -> String {
    format!("shared/{}", n / 3)
}

/// Counsel and the platform, and what they have been promised.
struct People<'a> {
    site: &'a Site,
    random: Rng,
    held: BTreeSet<usize>,
    uploaded: BTreeSet<String>,
}

impl People<'_> {
    fn act(&mut self) {
        let (site, n) = (self.site, self.random.usize(..RECORDS));
        let id = n.to_string();
        let is_unclaimed =
            || site.db.get("dispositions", &id).is_none_or(|it| it.get_str("stage").unwrap() == "marked");
        match self.random.u8(..12) {
            _ if self.held.contains(&n) => {}
            0 => {
                let placed = site.dispono(&format!("hold place case-{n} --record {n} --reason r"));
                if placed.code == Some(0) && is_unclaimed() {
                    self.held.insert(n);
                } else {
                    site.dispono(&format!("hold release case-{n} --reason r"));
                }
            }
            1..=3 => {
                site.hold(&id);
                if is_unclaimed() { _ = self.held.insert(n) } else { site.edit(&id, doc! { HOLDS: [] }) }
            }
            _ => self.uploaded.extend(site.upload("young", &shared_key(n)).then(|| shared_key(n))),
        }
    }
}

#[test]
fn nothing_that_is_needed_is_lost_and_nothing_that_is_due_is_left() {
    let cluster = Cluster::of_three_members();
    let site = cluster.site();
    site.add((0..RECORDS).map(|n| record(&n.to_string()).files([format!("own/{n}"), shared_key(n)])));
    site.add([record("young").with(DUE, date("2999-01-01"))]);
    site.configure("grace = \"0s\"\nlease = \"4s\"\nmax_rate = 40");
    site.dispono("init --guard").exits(0);
    let mut people =
        People { site: &site, random: Rng::with_seed(7), held: BTreeSet::new(), uploaded: BTreeSet::new() };

    // The connection breaks between a commit and its reply.
    let (mut run, mut commits) = (site.start_run(), 0);
    while let Some(held) = run.next() {
        commits += usize::from(held.name.starts_with("commitTransaction"));
        if commits > 12 {
            run.kill(held);
        } else if held.name.starts_with("commitTransaction") && commits % 3 != 0 {
            held.lose_reply();
        }
    }
    // From here on, some commits take effect and are answered with an error.
    let unconfirmed = |mode: bson::Bson| {
        let error = doc! { "code": 64, "errmsg": "on purpose" };
        let data =
            doc! { "failCommands": ["commitTransaction"], "appName": "dispono", "writeConcernError": error };
        let command = doc! { "configureFailPoint": "failCommand", "mode": mode, "data": data };
        for server in &cluster.servers {
            wait(server.client("").database("admin").run_command(command.clone())).unwrap();
        }
    };
    unconfirmed(doc! { "activationProbability": 0.1 }.into());

    let (mut workers, mut kills) = ([(); 2].map(|()| start(&site, "run")), 0);
    for round in 0.. {
        let disposed = site.db.find("dispositions", doc! { "stage": "disposed" }).len();
        if round > ROUNDS && disposed > RECORDS / 2 {
            break;
        }
        assert!(round < 20 * ROUNDS, "only {disposed} are disposed of");
        people.act();
        for worker in &mut workers {
            if people.random.u8(..40) == 0 || worker.try_wait().unwrap().is_some() {
                kills += usize::from(worker.try_wait().unwrap().is_none());
                worker.kill().unwrap();
                finish(std::mem::replace(worker, start(&site, "run")));
            }
        }
        if round % ROUNDS == ROUNDS / 3 || round == ROUNDS {
            let old = cluster.primary();
            cluster.admin(doc! { "replSetStepDown": 12, "secondaryCatchUpPeriodSecs": 10 });
            assert_ne!(cluster.primary(), old);
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    for mut worker in workers {
        worker.kill().unwrap();
        finish(worker);
    }
    unconfirmed("off".into());
    site.configure("grace = \"0s\"");
    site.run().exits(0);

    let People { held, uploaded, .. } = people;
    assert!(kills > 3 && held.len() > 10 && uploaded.len() > 10, "{kills}, {held:?}, {uploaded:?}");
    let needed: BTreeSet<String> = held.iter().map(|n| shared_key(*n)).chain(uploaded).collect();
    for n in 0..RECORDS {
        let (id, is_held) = (n.to_string(), held.contains(&n));
        if is_held {
            site.assert_intact(&id)
        } else {
            assert_eq!(site.state(&id), "disposed", "{n}")
        }
        assert_eq!(site.has_file(&format!("own/{n}")), is_held, "{n}");
        assert_eq!(site.has_file(&shared_key(n)), needed.contains(&shared_key(n)), "{n}");
    }
    assert_eq!(site.log().of_kind("disposed").len(), RECORDS - held.len());
    site.dispono("log verify").exits(0);
    site.dispono("doctor").exits(0);
}
