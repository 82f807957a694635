//! Each part times two things side by side on one server: `benches/run [RECORDS [ROUNDS]] [PART...]`.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a failed step ends the benchmark"
)]

mod data;
mod log;
mod people;
mod phases;
mod s3;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/support/mod.rs"]
mod support;

/// A part's name, what it measures against what, and one round of it: both rates, in that order.
type Part = (&'static str, [&'static str; 2], fn(usize) -> [f64; 2]);

const PARTS: &[Part] = &[
    ("phases", ["both phases", "the floor"], phases::against_the_floor),
    ("holds", ["under 1,050 holds", "under none"], people::holds),
    ("approvals", ["importing a list", "exporting it"], people::approvals),
    ("s3", ["a run on a bucket", "the bare calls"], s3::against_bare_calls),
    ("export", ["entries verified", "only hashed"], log::export),
    ("log", ["entries verified", "only hashed"], log::store),
];

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|it| it != "--bench").collect();
    let (numbers, names): (Vec<_>, Vec<_>) = arguments.iter().partition(|it| it.parse::<usize>().is_ok());
    let number = |position: usize, default| numbers.get(position).map_or(default, |it| it.parse().unwrap());
    let (records, rounds) = (number(0, 100_000), number(1, 3));
    let known = Vec::from_iter(PARTS.iter().map(|part| part.0));
    assert!(names.iter().all(|name| known.contains(&name.as_str())), "the parts are {known:?}");
    for (name, [measured, against], round) in PARTS {
        if !names.is_empty() && !names.iter().any(|it| it == name) {
            continue;
        }
        println!("\n{name}, per second, with {records} records\n{measured:>24} {against:>24} {:>8}", "ratio");
        let mut ratios = Vec::new();
        for [measured, against] in (0..rounds).map(|_| round(records)) {
            println!("{measured:>24.0} {against:>24.0} {:>8.2}", measured / against);
            ratios.push(measured / against);
        }
        ratios.sort_by(f64::total_cmp);
        println!("{:>49} {:>8.2}", "median", ratios[rounds / 2]);
    }
}
