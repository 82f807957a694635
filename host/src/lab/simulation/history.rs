//! One history: the scheduler, and the ill luck that it deals out.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use tempfile::TempDir;
use tokio::time::sleep;

use super::Counts;
use super::gates::{Fault, Gates, Stage};
use super::judge::Judge;
use super::model::{Model, POLICIES};
use super::platform::Platform;
use super::worker::Worker;
use crate::base::Actor;
use crate::content::Location;
use crate::disposition::set_up;
use crate::log::notary::LogSettings;
use crate::log::{Event, Tally};
use crate::policy::Bundle;
use crate::record::Layout;
use crate::work::{Job, ReadOnlyJob, ReviewSettings, RunSettings};

const LEASE: Duration = Duration::from_secs(4);
const HOUR: Duration = Duration::from_secs(3600);
/// More than a run has. Consecutive seeds kill the first worker at each step in turn.
const STEPS_OF_A_RUN: u64 = 64;
const MOST_STEPS: u64 = 20_000;

pub struct History<'a> {
    seed: u64,
    random: Rng,
    stage: Arc<Stage>,
    model: Model,
    folder: TempDir,
    bundles: &'a [Arc<Bundle>; 3],
    policy: usize,
    settings: RunSettings,
    workers: Vec<Worker>,
    /// The model's count, where the workers can see it.
    marks: Rc<Cell<u64>>,
    /// The records that the latest run has spoken of.
    decided: Rc<RefCell<BTreeSet<String>>>,
    counts: &'a mut Counts,
}

impl<'a> History<'a> {
    pub async fn new(seed: u64, bundles: &'a [Arc<Bundle>; 3], counts: &'a mut Counts) -> Self {
        fastrand::seed(seed);
        let mut random = Rng::with_seed(seed);
        let settings = RunSettings {
            grace: if random.bool() { HOUR } else { Duration::ZERO },
            quarantine: HOUR,
            max_disposals: if random.u8(..5) == 0 { 2 } else { 100 },
            lease: LEASE,
            // Which makes the batches small.
            max_rate: NonZeroU32::new([0, 0, 2, 3][random.usize(..4)]),
            ..RunSettings::default()
        };
        let (stage, folder) = (Stage::new(crate::store::in_memory().unwrap()), tempfile::tempdir().unwrap());
        let (model, workers, marks, decided) = Default::default();
        let mut history = Self {
            seed,
            random,
            stage,
            model,
            folder,
            bundles,
            policy: 0,
            settings,
            workers,
            marks,
            decided,
            counts,
        };
        history.platform().fill().await;
        history.stage.state().is_open = true;
        let job = history.job();
        set_up::write(&job, &mut set_up::examine(&job).await.unwrap(), false).await.unwrap();
        history.stage.state().is_open = false;
        history
    }

    pub async fn play(mut self) {
        for _ in 0..self.random.u8(2..=3) {
            self.start(None);
            while self.workers.iter().any(|worker| !worker.task.is_finished()) {
                self.disturb().await;
                self.step(true).await;
            }
            self.stage.state().is_unmounted = false;
            // So that the brake also latches while marks are waiting.
            if self.random.u8(..8) == 0 {
                self.settings.max_disposals = 0;
                self.platform().add_record().await;
                self.model.note_holds();
            }
            sleep([Duration::ZERO, 2 * HOUR, 2 * HOUR, 30 * HOUR][self.random.usize(..4)]).await;
        }
        self.calm_down().await;
        self.counts.histories += 1;
    }

    /// With no more faults, and a person to release the brake, the work must come to an end.
    async fn calm_down(&mut self) {
        self.platform().finish_uploads().await;
        self.settings = RunSettings { grace: Duration::ZERO, max_rate: None, ..self.settings };
        // The first may only restore a record whose content changed.
        for _ in 0..2 {
            sleep(HOUR).await;
            let (restored, started) = (self.counts.restored, self.stage.now().millis());
            self.start(Some(100));
            while !self.workers.last().unwrap().task.is_finished() {
                self.step(false).await;
            }
            assert!(
                (&mut self.workers.last_mut().unwrap().task).await.unwrap(),
                "an undisturbed run has failed"
            );
            if self.counts.restored == restored {
                let (policy, decided, checkpoints) =
                    (self.policy, self.decided.take(), self.folder.path().join("checkpoints"));
                let judge = Judge {
                    stage: &self.stage,
                    model: &mut self.model,
                    checkpoints: &checkpoints,
                    counts: self.counts,
                };
                return judge.end(policy, &decided, started).await;
            }
        }
        panic!("records are restored again and again");
    }

    async fn disturb(&mut self) {
        let living = Vec::from_iter((0..self.workers.len()).filter(|n| !self.workers[*n].task.is_finished()));
        let Some(chosen) = self.random.choice(living.iter().copied()) else { return };
        let is_doomed = self.model.steps == self.seed % STEPS_OF_A_RUN + 1
            && (self.seed / STEPS_OF_A_RUN).is_multiple_of(2);
        match if is_doomed { 0 } else { self.random.u16(..600) } {
            0..=2 => {
                self.workers[chosen].task.abort();
                self.counts.crashes += 1;
            }
            3..=12 if living.len() < 3 && self.workers.len() < 6 => {
                self.start(None);
                self.counts.rivals += 1;
            }
            13..=16 => {
                let length = [2 * LEASE, 3 * HOUR][self.random.usize(..2)];
                self.stall(chosen, length);
            }
            17..=20 => self.policy = self.random.usize(..POLICIES.len()),
            21 => self.stage.state().is_unmounted = true,
            22..=70 if self.model.records.len() < 10 => self.platform().act().await,
            _ => {}
        }
    }

    fn stall(&mut self, worker: usize, length: Duration) {
        let worker = &mut self.workers[worker];
        worker.stalled_until = worker.stalled_until.max(self.stage.now().plus(length).millis());
        worker.is_late |= worker.marks_before.get().is_some();
        worker.is_stale |= worker.is_late && length > self.settings.quarantine;
        self.counts.stalls += 1;
    }

    /// Lets one worker through one gate, or else lets time pass.
    async fn step(&mut self, may_fail: bool) {
        // Simulated time moves only once every worker waits.
        sleep(Duration::from_millis(1)).await;
        self.model.steps += 1;
        assert!(self.model.steps < MOST_STEPS, "the workers never finish");
        let now = self.stage.now().millis();
        let next = {
            let waiting = &mut self.stage.state().waiting;
            waiting.retain(|gate| !gate.pass.is_closed());
            let ready = (0..waiting.len()).filter(|n| self.workers[waiting[*n].worker].stalled_until <= now);
            self.random.choice(Vec::from_iter(ready)).map(|n| waiting.remove(n))
        };
        let Some(gate) = next else { return self.let_time_pass(now).await };
        let faults = [Fault::Refusal, Fault::Refusal, Fault::Refusal, Fault::Outage, Fault::LostReply];
        let fault = faults.get(self.random.usize(..200)).filter(|_| may_fail);
        self.counts.faults += u64::from(fault.is_some());
        self.counts.steps += 1;
        gate.pass.send(fault.copied().unwrap_or(Fault::None)).ok();
        sleep(Duration::from_millis(1)).await;
        let has_deleted = !self.stage.state().deleted.is_empty();
        let checkpoints = self.folder.path().join("checkpoints");
        let mut judge = Judge {
            stage: &self.stage,
            model: &mut self.model,
            checkpoints: &checkpoints,
            counts: self.counts,
        };
        judge.step(&self.workers[gate.worker], now).await;
        self.marks.set(self.model.marks);
        // Between two deletions is the worst place to freeze, and chance alone seldom hits it.
        if may_fail && has_deleted && self.random.u8(..12) == 0 {
            self.stall(gate.worker, 3 * HOUR);
        }
    }

    /// While all are stalled, the job's next turn may come.
    async fn let_time_pass(&mut self, now: i64) {
        let living = self.workers.iter().filter(|worker| !worker.task.is_finished());
        let stalled = living.map(|worker| (worker.stalled_until - now).max(0) as u64).min().unwrap_or(0);
        sleep(Duration::from_millis(stalled / 2).max(LEASE / 16)).await;
        if stalled > LEASE.as_millis() as u64 && self.workers.len() < 6 && self.random.bool() {
            self.start(None);
        }
    }

    fn start(&mut self, max_disposals: Option<u64>) {
        let (job, marks_before) = (self.job(), Rc::new(Cell::new(None)));
        let (noted, marks, decided) = (marks_before.clone(), self.marks.clone(), self.decided.clone());
        decided.take();
        let watcher = move |event: &Event, _: &Tally| match event {
            Event::RunStarted { .. } => noted.set(Some(marks.get())),
            Event::Decision(about) => drop(decided.borrow_mut().insert(about.subject.id.to_string())),
            _ => {}
        };
        self.counts.runs += 1;
        self.workers.push(Worker {
            task: tokio::task::spawn_local(async move {
                crate::disposition::run(&job, max_disposals, &watcher).await.is_ok()
            }),
            policy: self.policy,
            grace: self.settings.grace.as_millis() as i64,
            limit: max_disposals.unwrap_or(self.settings.max_disposals),
            first_step: self.model.steps,
            marks_before,
            stalled_until: 0,
            is_late: false,
            is_stale: false,
        });
    }

    fn job(&self) -> Job {
        let (gates, folder) =
            (Gates { stage: self.stage.clone(), worker: self.workers.len() }, self.folder.path());
        let store = Arc::new(gates.clone());
        Job {
            read_only: ReadOnlyJob {
                actor: Actor::of_the_system(),
                store: store.clone(),

                store_name: "simulation".into(),
                content: Box::new(gates),
                bundle: self.bundles[self.policy].clone(),
                layouts: vec![Layout::standard(Some("acme".into()), &[])],
                settings: self.settings,
                review: ReviewSettings::default(),
                stop: Arc::default(),
            },
            store,
            archive: None,
            log: LogSettings {
                key: folder.join("key"),
                key_is_named: false,
                checkpoints: Some(Location::Folder(folder.join("checkpoints"))),
                folder: folder.into(),
                database: None,
            },
        }
    }

    fn platform(&mut self) -> Platform<'_> {
        Platform { stage: &self.stage, model: &mut self.model, random: &mut self.random }
    }
}
