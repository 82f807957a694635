//! The console's everyday pages, among many records and among a hundredth of them.

use std::time::Duration;

use bson::doc;

use crate::data::{self, rate_at_once};
use crate::support::console::Console;
use crate::support::platform::Record;
use crate::support::web::Web;
use crate::support::{ACTION, DUE, Site, date};

const PAGES: [&str; 9] = [
    "/",
    "/overdue",
    "/reviews",
    "/reviews?class=invoice&schedule=FIN-10",
    "/going",
    "/records?id=INV-10",
    "/holds",
    "/log",
    "/log?id=INV-10",
];
const VISITS: usize = 15;

/// Both consoles stay up, and each page is visited on them in turns. It gives the page that fares worst.
pub fn pages(records: usize) -> [f64; 2] {
    let sites = [10 * records, records / 10].map(site);
    let visitors = sites.each_ref().map(|site| {
        let (console, web) = (site.serve(), Web::new());
        web.get(&console.link).send().is(303);
        // The first count reads every record, and is not what is measured.
        while web.get(&format!("{}/", console.url)).send().status == 503 {
            std::thread::sleep(Duration::from_secs(1));
        }
        (console, web)
    });
    let measure = |page: &str| {
        let visit = |(console, web): &(Console, Web)| {
            rate_at_once(1, || _ = web.get(&format!("{}{page}", console.url)).send().is(200))
        };
        let visits = Vec::from_iter((0..VISITS).map(|_| visitors.each_ref().map(visit)));
        let [many, few] = [0, 1].map(|side| {
            let mut rates = Vec::from_iter(visits.iter().map(|it| it[side]));
            rates.sort_by(f64::total_cmp);
            rates[VISITS / 2]
        });
        println!("{many:>24.1} {few:>24.1} {:>8.2}  {page}", many / few);
        [many, few]
    };
    PAGES.map(measure).into_iter().min_by(|a, b| (a[0] / a[1]).total_cmp(&(b[0] / b[1]))).unwrap()
}

/// One record in ten awaits approval, as a run has logged. The others are not due.
fn site(records: usize) -> Site {
    let site = data::site(records, |site, records| {
        let one = |(n, record): (usize, Record)| match n % 10 {
            0 => record.with(ACTION, "review"),
            _ => record.with(DUE, date("2999-01-01")).without_versions(),
        };
        site.add_rows(&Vec::from_iter(records.into_iter().enumerate().map(one)));
        site.forget_what_was_added();
    });
    site.folder.write(format!("content/{}", data::keys(0)[0]), "");
    site.db.index("documents", doc! { "key": { "registrationNumber": 1 }, "name": "number" });
    let user = uzers::get_effective_username().unwrap();
    site.configure(&format!("[roles]\nreviewer = [{user:?}]\n[review]\nfields = [\"title\"]"));
    site.dispono("init").exits(0);
    site.dispono("hold place case --record INV-1 --reason r").exits(0);
    assert_eq!(site.run().tally()["needs_approval"], records / 10);
    site
}
