//! What awaits approval, and the reviewers' answers.

mod answer;
mod list;

pub use answer::{Answer, answer};
pub use list::{Csv, List, Queue, list};

pub use crate::governance::filled_list::Exceptions;
pub use crate::governance::queue::Waiting;
pub use crate::governance::reply::ReviewAnswer;
