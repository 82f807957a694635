//! Three published schedules, against their model-labelled readings.

use std::path::PathBuf;

use jiff::Span;

use crate::support::*;

const CODES: &str = "phrase,means\nAC,closed\nFE,end of fiscal year\nCE,end of calendar year\nPM,permanent\nUS,superseded\n\
    LA,life of asset\nAV,no longer valuable\nA,transfer\nR,review\n(no action),destroy\n(no trigger),created\n";

#[test]
#[ignore = "needs PUBLISHED_SCHEDULES: a folder with `source.csv` and `truth.csv` for each of the three"]
fn most_clear_rows_are_read_rightly_and_none_as_shorter_or_as_destroy() {
    let all = PathBuf::from(std::env::var("PUBLISHED_SCHEDULES").unwrap());
    for (name, least, columns) in [
        (
            "va-general",
            90,
            "id='Series Number' --column period='Scheduled Retention Period' --column action='Disposition Method'",
        ),
        (
            "nc-functional",
            85,
            "id='RC No.' --column title='Record Types' --column instruction='Disposition Instructions'",
        ),
        (
            "tx-dot",
            90,
            "id='Agency Item No.' --column trigger='Ret. Code' --column years=Years --column action=Archival --wording codes.csv",
        ),
    ] {
        let folder = bundle(&[("all.cedar", PERMIT_ALL), ("bundle.toml", "fiscal_year_start = \"07-01\"")]);
        let path = |file: &str| all.join(name).join(file).display().to_string();
        folder
            .write("codes.csv", CODES)
            .import(&format!("'{}' --column {columns}", path("source.csv")))
            .exits(1);
        folder.dispono("policy check policies").exits(0);
        let (ours, truth) = (folder.table("policies/schedule.csv"), folder.table(&path("truth.csv")));
        assert_eq!(ours.len(), truth.len());
        let mut right = 0;
        for (ours, truth) in ours.iter().zip(&truth).filter(|(ours, _)| ours["status"].is_empty()) {
            if truth["kind"] == "unclear" {
                assert_eq!(ours["whichever"], "later", "{ours:?}");
                continue;
            }
            assert_eq!(ours["action"], truth["kind"], "{ours:?}");
            let period: Span = ours["period"].parse().unwrap_or_default();
            let months =
                12 * i32::from(period.get_years()) + period.get_months() + (period.get_days() + 15) / 30;
            assert_eq!(months, truth["months"].parse::<f64>().map_or(0, |it| it.round() as i32), "{ours:?}");
            let trigger = match (&*ours["trigger"], &*ours["cutoff"]) {
                ("", _) => "none",
                ("created", "") => "created",
                ("created", "year") => "calendar-year-end",
                ("created", "fiscal-year") => "fiscal-year-end",
                _ => "event",
            };
            // To wait for an event is never sooner than to count from creation.
            assert!(
                trigger == truth["trigger"] || [trigger, &truth["trigger"]] == ["event", "created"],
                "{ours:?}"
            );
            right += usize::from(trigger == truth["trigger"]);
        }
        let clear = truth.iter().filter(|it| it["kind"] != "unclear").count();
        println!("{name}: {right} of {clear}");
        assert!(100 * right >= least * clear, "{name}: {right} of {clear}");
    }
}
