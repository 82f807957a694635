//! What the phases rely on in every content store.

use std::time::Duration;

use super::*;
use crate::mongod::wait;
use crate::store::{attempt, scratch};

/// The keys that a store must be filled with.
const KEYS: [&str; 4] = ["a/1", "a/12", "b/é %20?", "top"];

#[test]
fn the_folder_conforms() {
    let root = tempfile::tempdir().unwrap();
    for path in KEYS.map(|key| root.path().join(key)) {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, "bytes").unwrap();
    }
    conforms(&Folder::new(root.path().into()), &Folder::new(root.path().join("missing")));
}

fn conforms(store: &dyn ContentStore, out_of_reach: &dyn ContentStore) {
    use Removal::{Absent, Deleted, Refused, TooLate};
    let destroy = |keys: &[&str], seconds| wait(store.destroy(warrant(keys, seconds))).unwrap();
    let present = || KEYS.map(|key| wait(store.contains(key)).unwrap());

    assert_eq!(wait(store.marker()).unwrap(), None);
    wait(store.leave_marker("first")).unwrap();
    assert!(wait(store.leave_marker("second")).is_err());
    assert!(matches!(destroy(&[MARKER, ""], 60)[..], [Refused(_), Refused(_)]));
    assert_eq!(wait(store.marker()).unwrap().as_deref(), Some("first"));

    assert_eq!(destroy(&["top"], 0), [TooLate]);
    assert_eq!(present(), [true; 4]);
    assert_eq!(destroy(&["a/1", "a/top", "b/é %20?", "c/top"], 60), [Deleted, Absent, Deleted, Absent]);
    assert_eq!(present(), [false, true, false, true]);
    assert_eq!(destroy(&["a/1", "top"], 60), [Absent, Deleted]);

    assert!(wait(out_of_reach.marker()).is_err());
    assert!(wait(out_of_reach.contains("top")).is_err());
    assert!(wait(out_of_reach.destroy(warrant(&["top"], 60))).is_err());
}

fn warrant(keys: &[&str], seconds: u64) -> Warrant {
    struct Claim(Vec<String>, Deadline);
    impl Condemns for Claim {
        fn condemned(&self) -> (&[String], Deadline) {
            (&self.0, self.1)
        }
    }
    let (store, _folder) = scratch::embedded();
    let claim =
        Claim(keys.iter().map(ToString::to_string).collect(), Deadline::after(Duration::from_secs(seconds)));
    Warrant::of(&wait(attempt(&*store, async |_| Ok(claim))).unwrap())
}
