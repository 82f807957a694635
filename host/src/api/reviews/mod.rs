//! What awaits approval, and the reviewers' answers.

mod answer;
mod list;

pub use answer::{Answer, answer};
pub use list::{Csv, List, list};

pub use crate::governance::queue::Waiting;
pub use crate::governance::reply::ReviewAnswer;
