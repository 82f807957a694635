//! Policies alone, on one thread. Each function returns two pieces of work for the benchmark to time.

use std::hint::black_box;
use std::path::Path;

use bson::{DateTime, doc};

use crate::base::Moment;
use crate::policy::Bundle;
use crate::record::{Facts, Family, Layout};

pub type Work = Box<dyn FnOnce()>;

/// Records of the classes `class-0` to `class-149`, and of as many schedules: with the index, then without.
pub fn cedar(folder: &Path, records: usize) -> [Work; 2] {
    let bundles = [Bundle::load(folder).unwrap(), Bundle::load(folder).unwrap().without_the_index().unwrap()];
    bundles.map(|bundle| -> Work {
        let all = facts(&bundle, records, |n| format!("class-{}", n % 150));
        Box::new(move || {
            let rulings =
                all.iter().map(|facts| black_box(bundle.cedar_rulings(facts, Moment::END_OF_TIME)).len());
            assert!(rulings.sum::<usize>() >= records);
        })
    })
}

/// Patient files: each in a fresh instance, then all in one.
pub fn guest(folder: &Path, records: usize) -> [Work; 2] {
    [false, true].map(|reuses| -> Work {
        let bundle = Bundle::load(folder).unwrap();
        let all = facts(&bundle, records, |_| "patient-file".to_owned());
        Box::new(move || assert_eq!(bundle.count_guest_rulings(&all, Moment::now(), reuses), records))
    })
}

fn facts(bundle: &Bundle, records: usize, class: impl Fn(usize) -> String) -> Vec<Facts> {
    let (layout, long_ago) = (Layout::standard(None, &[]), DateTime::from_millis(600_000_000_000));
    let one = |n: usize| {
        let retention =
            doc! { "dispositionDue": long_ago, "scheduleId": format!("S-{}", n % 150), "action": "destroy" };
        let mut document = doc! {
            "_id": n as i64, "class": class(n), "createdAt": long_ago,
            "metadata": { "amount": n as i64, "born": long_ago },
            "lifecycle": { "state": "closed", "retention": retention },
        };
        if bundle.vocabulary.schedules.is_some() {
            crate::record::field::unset(&mut document, "lifecycle.retention");
        }
        bundle.vocabulary.read(&document, &layout, &Family::default()).facts.unwrap()
    };
    (0..records).map(one).collect()
}
