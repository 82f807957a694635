//! What holds cost a run, and how fast a reviewed list goes in.

use crate::data::{self, rate, site_with_files};
use crate::phases::{both_phases, plain_run};
use crate::support::{ACTION, record};

/// The held records come on top, so that both runs destroy as much. Every condition is evaluated to its end.
pub fn holds(records: usize) -> [f64; 2] {
    let under_none = plain_run(records);
    let site = site_with_files(records);
    for n in 0..500 {
        let [alone, filed, dossier] = ["alone", "filed", "held"].map(|name| format!("{name}-{n}"));
        site.add_dossier(&dossier);
        site.add([record(&alone), record(&filed).in_dossier(&dossier)]);
        site.dispono(&format!("hold place record-{n} --record {alone} --reason r")).exits(0);
        site.dispono(&format!("hold place dossier-{n} --dossier {dossier} --reason r")).exits(0);
    }
    for n in 0..50 {
        let condition = format!(
            r#"resource.class == "invoice" && resource has created && resource.created > datetime("2005-01-01")
            && resource has dossier && resource.dossier like "case-{n}-*""#
        );
        site.dispono(&format!("hold place condition-{n} --where '{condition}' --reason r")).exits(0);
    }
    [both_phases(&site, records), under_none]
}

pub fn approvals(records: usize) -> [f64; 2] {
    let site = data::site(records, |site, records| {
        site.add_rows(&Vec::from_iter(records.into_iter().map(|it| it.with(ACTION, "review"))));
    });
    site.folder.write(format!("content/{}", data::keys(0)[0]), "");
    site.configure(&format!("[roles]\nreviewer = [{:?}]", uzers::get_effective_username().unwrap()));
    site.dispono("init").exits(0);
    let export = rate(records, || _ = site.dispono("review list --csv queue.csv").exits(0));
    let list = std::fs::read_to_string(site.folder.path("queue.csv")).unwrap();
    site.folder.write("queue.csv", list.replace(",,,,v1-", ",approve,,,v1-"));
    let import = rate(records, || {
        assert_eq!(
            site.dispono("review import queue.csv --json").exits(0).of_kind("review")[0]["approved"],
            records
        );
    });
    [import, export]
}
