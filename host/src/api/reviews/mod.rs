//! What awaits approval, and the reviewers' answers.

mod answer;
mod list;
mod page;

pub use answer::{Answer, Counts, answer};
pub use list::{Csv, List, Queue, list};
pub use page::{Page, Wish, page};

pub use crate::evidence::report::series::Outline;
pub use crate::governance::filled_list::Exceptions;
pub use crate::governance::queue::Waiting;
pub use crate::governance::reply::ReviewAnswer;
