//! Many histories, on every core: `benches/simulate [COUNT [FIRST_SEED]]`.

use std::process::ExitCode;

// The one that the command has.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let numbers: Vec<u64> = std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    let (count, first) = (numbers.first().map_or(100_000, |it| *it), numbers.get(1).map_or(0, |it| *it));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let simulate = |core: usize| {
        let (mut seeds, mut all_pass) = ((first..first + count).skip(core).step_by(cores), true);
        loop {
            match dispono::lab::simulation::run(&mut seeds) {
                Ok(counts) => {
                    println!("{counts:?}");
                    return all_pass;
                }
                Err(seed) => println!("Seed {seed} fails."),
            }
            all_pass = false;
        }
    };
    let all_pass = std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..cores).map(|core| scope.spawn(move || simulate(core))));
        threads.into_iter().all(|thread| thread.join().is_ok_and(|all_pass| all_pass))
    });
    if all_pass { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
