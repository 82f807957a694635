//! Test results as JUnit XML, which CI systems display.

use std::path::Path;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::test_run::{CaseResult, TestRun};
use crate::base::{Error, Result};

pub fn write(test_run: &TestRun, path: &Path) -> Result<()> {
    let mut report = Report::new("dispono");
    for results in test_run.results.chunk_by(|one, next| one.file == next.file) {
        let mut suite = TestSuite::new(results[0].file.as_str());
        suite.add_test_cases(results.iter().map(test_case));
        report.add_test_suite(suite);
    }
    if test_run.results.is_empty() {
        let mut suite = TestSuite::new("tests");
        suite.add_test_case(TestCase::new(
            "the bundle has tests",
            TestCaseStatus::non_success(NonSuccessKind::Failure),
        ));
        report.add_test_suite(suite);
    }
    let xml = report.to_string().map_err(|cause| Error::file(path, cause))?;
    std::fs::write(path, xml).map_err(|cause| Error::file(path, cause))
}

fn test_case(result: &CaseResult) -> TestCase {
    let mut status = TestCaseStatus::success();
    if let Some(first) = result.mismatches.first() {
        status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_message(format!("{}: expected {}, but got {}", first.what, first.expected, first.actual));
        status.set_description(result.comparison().join("\n"));
    }
    let mut case = TestCase::new(result.name.as_str(), status);
    case.set_classname(result.file.as_str());
    case
}
