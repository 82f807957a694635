use std::process::ExitCode;

// A run allocates many small BSON values on several threads, which the system allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    dispono::main()
}
