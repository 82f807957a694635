//! Empty stores for tests.

use bson::oid::ObjectId;
use tempfile::TempDir;

use super::{Access, Address, Store};
use crate::mongod::{Mongod, wait};

/// The folder is the test's to use, and must outlive the store.
pub type Scratch = (Box<dyn Store>, TempDir);

pub fn embedded() -> Scratch {
    open("embedded:store.db")
}

pub fn mongo() -> Scratch {
    open(&Mongod::shared().url())
}

fn open(url: &str) -> Scratch {
    let folder = tempfile::tempdir().unwrap();
    let address = Address::parse(url, Some(ObjectId::new().to_hex()), folder.path()).unwrap();
    (wait(address.open(Access::Create)).unwrap(), folder)
}

/// Makes a test for each store out of each `async fn(Scratch)` that is named.
macro_rules! on_every_store {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use crate::{mongod::wait, store::scratch};

            #[test]
            fn embedded() {
                wait(super::$test(scratch::embedded()));
            }

            #[test]
            fn mongo() {
                wait(super::$test(scratch::mongo()));
            }
        }
    )*};
}
pub(crate) use on_every_store;
