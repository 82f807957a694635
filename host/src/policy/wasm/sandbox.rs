//! What a guest may use. Only fuel bounds its time, so load on the machine changes no decision.

use wasmtime::{Cache, Config, Engine, PoolingAllocationConfig, Store, StoreLimits, StoreLimitsBuilder};

// A Python guest, the largest known, has 38 core instances, 2 tables and 1 memory.
const MAX_CORE_INSTANCES: u32 = 128;
const MAX_TABLES: u32 = 8;
const MAX_TABLE_ELEMENTS: usize = 100_000;
const MAX_MEMORIES: u32 = 2;
/// Room for hundreds of rulings.
const MAX_ANSWER_BYTES: usize = 64 << 10;
/// Up to here, writing a fresh memory is quicker than having the kernel map it again.
const KEEP_RESIDENT_BYTES: usize = 2 << 20;

/// What a guest may use for each record.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// About one unit an instruction.
    pub fuel: u64,
    pub memory_mib: u64,
}

impl Limits {
    /// Some tens of milliseconds, and several times the memory that a Python guest starts with.
    pub const DEFAULT: Self = Self { fuel: 50_000_000, memory_mib: 64 };
    /// One record must be decided well within the minute that a transaction lives.
    pub const MOST: Self = Self { fuel: 10_000_000_000, memory_mib: 1024 };

    fn memory_bytes(self) -> usize {
        (self.memory_mib << 20) as usize
    }

    /// An engine on which `threads` guests can run at once.
    pub(super) fn engine(self, threads: usize, cache: Option<Cache>) -> wasmtime::Result<Engine> {
        let mut config = Config::new();
        config.consume_fuel(true).cranelift_nan_canonicalization(true).wasm_relaxed_simd(false);
        config.wasm_backtrace_max_frames(None).cache(cache);
        let threads = threads as u32;
        let mut pool = PoolingAllocationConfig::new();
        pool.total_component_instances(threads)
            .total_core_instances(threads * MAX_CORE_INSTANCES)
            .max_core_instances_per_component(MAX_CORE_INSTANCES)
            .total_tables(threads * MAX_TABLES)
            .max_tables_per_component(MAX_TABLES)
            .max_tables_per_module(MAX_TABLES)
            .table_elements(MAX_TABLE_ELEMENTS)
            .total_memories(threads * MAX_MEMORIES)
            .max_memories_per_component(MAX_MEMORIES)
            .max_memories_per_module(MAX_MEMORIES)
            .max_memory_size(self.memory_bytes())
            .linear_memory_keep_resident(KEEP_RESIDENT_BYTES)
            .pagemap_scan(wasmtime::Enabled::Auto);
        // The pool reserves 4 GiB of address space for each memory, which not every machine grants.
        Engine::new(config.clone().allocation_strategy(pool)).or_else(|_| {
            let exact = self.memory_bytes() as u64;
            Engine::new(config.memory_reservation(exact).memory_reservation_for_growth(0))
        })
    }

    pub fn of_a_store(self) -> StoreLimits {
        StoreLimitsBuilder::new()
            .memory_size(self.memory_bytes())
            .memories(MAX_MEMORIES as usize)
            .tables(MAX_TABLES as usize)
            .table_elements(MAX_TABLE_ELEMENTS)
            .instances(MAX_CORE_INSTANCES as usize)
            // A guest that carried on without the memory could skip the rule that keeps a record.
            .trap_on_grow_failure(true)
            .build()
    }

    pub(super) fn store(self, engine: &Engine) -> wasmtime::Result<Store<StoreLimits>> {
        let mut store = Store::new(engine, self.of_a_store());
        store.limiter(|limits| limits);
        store.set_fuel(self.fuel)?;
        store.set_hostcall_fuel(MAX_ANSWER_BYTES);
        Ok(store)
    }
}
