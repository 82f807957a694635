//! Tools for those who write policies and plugins. None reads a config or a database by itself.

pub mod build;
mod case;
mod case_record;
mod case_rows;
pub mod case_sheet;
pub mod cases;
pub mod diff;
pub mod explain;
pub mod exports;
pub mod junit;
pub mod plugin_cases;
mod record_sheet;
pub mod sample;
pub mod stale;
pub mod templates;
pub mod test_run;
