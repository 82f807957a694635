//! What a plugin may use in one call: some origins, some memory and some time.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use http_body_util::{BodyExt, Full, Limited};
use hyper::{Request, Response};
use tokio::sync::Semaphore;
use wasmtime::component::{Component, Linker, ResourceTable};
use wasmtime::{Config, Engine, Store, StoreLimits};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{
    Error as HttpError, RequestOptions, WasiBody, WasiHttpCtx, WasiHttpCtxView, WasiHttpHooks, WasiHttpView,
};

use super::network::{MAX_BODY_BYTES, Service};
use crate::base::{Error, Result, is_off};
use crate::policy::{Limits, compile_cache, in_one_line};

pub mod world {
    wasmtime::component::bindgen!({ path: "wit/purge", world: "plugin", exports: { default: async } });
    pub use exports::dispono::purge::purger::*;
}

/// Room for a long reason for each of a thousand records. It also bounds one write to a request's body.
const MAX_ANSWER_BYTES: usize = 1 << 20;
/// Requests, responses and streams that are open at once. Each can hold a body.
const MAX_RESOURCES: usize = 64;
const REQUESTS_AT_ONCE: usize = 8;
/// About a millisecond, after which the time limit is looked at.
const FUEL_BETWEEN_LOOKS: u64 = 1_000_000;
const HOW_TO_BUILD: &str = "build it against the world `dispono:purge/plugin@1.0.0`, with no imports but those of \
    `wasi:http/proxy@0.2`. `dispono plugin build` does that";

/// Compiled and linked, so that an instance is cheap.
#[derive(Clone)]
pub struct Sandbox(world::PluginPre<State>);

pub struct Call {
    prepared: world::PluginPre<State>,
    gate: Gate,
    timeout: Duration,
}

struct State {
    limits: StoreLimits,
    table: ResourceTable,
    wasi: WasiCtx,
    http: WasiHttpCtx,
    gate: Gate,
}

/// Every request passes it.
#[derive(Clone)]
struct Gate {
    allow: Vec<url::Origin>,
    service: Arc<dyn Service>,
    turns: Arc<Semaphore>,
    /// The first origin that was refused.
    refused: Arc<OnceLock<String>>,
}

type Work<T> = Box<dyn Future<Output = Result<T, HttpError>> + Send>;

impl Sandbox {
    pub fn of(bytes: &[u8]) -> Result<Self> {
        let mut config = Config::new();
        config.consume_fuel(true).wasm_backtrace_max_frames(None).cache(compile_cache(None));
        // Not every machine grants the usual 4 GiB of address space for each memory.
        config.memory_reservation(Limits::DEFAULT.memory_mib << 20).memory_reservation_for_growth(0);
        let engine = Engine::new(&config).map_err(Error::unfinished)?;
        let prepare = || {
            let mut linker = Linker::new(&engine);
            wasmtime_wasi_http::p2::add_to_linker_async(&mut linker)?;
            world::PluginPre::new(linker.instantiate_pre(&Component::from_binary(&engine, bytes)?)?)
        };
        let refused =
            |cause| Error::input(format!("not a purge plugin: {}", in_one_line(&cause))).hint(HOW_TO_BUILD);
        prepare().map(Self).map_err(refused)
    }

    pub fn call(&self, allow: &[url::Origin], service: &Arc<dyn Service>, timeout: Duration) -> Call {
        let turns = Arc::new(Semaphore::new(REQUESTS_AT_ONCE));
        let gate = Gate { allow: allow.to_vec(), service: service.clone(), turns, refused: Arc::default() };
        Call { prepared: self.0.clone(), gate, timeout }
    }
}

impl Call {
    pub async fn check(self, target: world::Target) -> Result<(), String> {
        self.make(
            |mut store, it| async move { it.dispono_purge_purger().call_check(&mut store, &target).await },
        )
        .await
    }

    pub async fn purge(
        self,
        target: world::Target,
        records: Vec<world::Claimed>,
    ) -> Result<Vec<world::Answer>, String> {
        self.make(|mut store, it| async move {
            it.dispono_purge_purger().call_purge(&mut store, &target, &records).await
        })
        .await
    }

    /// In a task of its own, so that a busy guest holds up neither the lease nor other batches.
    async fn make<T: Send + 'static, F: Future<Output = wasmtime::Result<Result<T, String>>> + Send>(
        self,
        call: impl FnOnce(Store<State>, world::Plugin) -> F + Send + 'static,
    ) -> Result<T, String> {
        let (refused, timeout) = (self.gate.refused.clone(), self.timeout);
        let work = async move {
            let mut store = self.store()?;
            let instance = self.prepared.instantiate_async(&mut store).await?;
            call(store, instance).await
        };
        let ended = tokio::spawn(tokio::time::timeout(timeout, work)).await;
        if let Some(origin) = refused.get() {
            return Err(format!("it tried to reach `{origin}`, which is not in its `allow`"));
        }
        match ended.map_err(|_| "the sandbox failed")? {
            Err(_) => Err(format!("it did not finish within its `timeout` of {} s", timeout.as_secs())),
            Ok(answer) => answer.map_err(|cause| format!("it was stopped: {}", cause.root_cause()))?,
        }
    }

    fn store(&self) -> wasmtime::Result<Store<State>> {
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_RESOURCES);
        let (limits, wasi) = (Limits::DEFAULT.of_a_store(), WasiCtx::builder().build());
        let state = State { limits, table, wasi, http: WasiHttpCtx::new(), gate: self.gate.clone() };
        let mut store = Store::new(self.prepared.engine(), state);
        store.limiter(|state| &mut state.limits);
        store.set_hostcall_fuel(MAX_ANSWER_BYTES);
        store.set_fuel(u64::MAX)?;
        store.fuel_async_yield_interval(Some(FUEL_BETWEEN_LOOKS))?;
        Ok(store)
    }
}

impl Gate {
    async fn pass(self, request: Request<WasiBody>) -> Result<Response<WasiBody>, HttpError> {
        let uri = request.uri();
        // From the parts that the client connects to, so that no two parsers can disagree.
        let port = uri.port_u16().map(|port| format!(":{port}")).unwrap_or_default();
        let origin =
            format!("{}://{}{port}", uri.scheme_str().unwrap_or_default(), uri.host().unwrap_or_default());
        let is_allowed = url::Url::parse(&origin).is_ok_and(|url| self.allow.contains(&url.origin()));
        if !is_allowed && !is_off("a plugin's origins") {
            self.refused.set(origin).ok();
            return Err(HttpError::HttpRequestDenied);
        }
        let (head, body) = request.into_parts();
        let body = Limited::new(body, MAX_BODY_BYTES)
            .collect()
            .await
            .map_err(|_| HttpError::HttpRequestBodySize(None))?;
        let _turn = self.turns.acquire().await;
        let response = self.service.answer(Request::from_parts(head, body.to_bytes())).await;
        let response = response.map_err(|words| HttpError::InternalError(Some(words)))?;
        Ok(response.map(|body| Full::new(body).map_err(HttpError::from).boxed_unsync()))
    }
}

impl WasiHttpHooks for Gate {
    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Work<()>,
    ) -> Work<(Response<WasiBody>, Work<()>)> {
        let gate = self.clone();
        Box::new(async move { Ok((gate.pass(request).await?, Box::new(async { Ok(()) }) as Work<()>)) })
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for State {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { hooks: &mut self.gate, table: &mut self.table, ctx: &mut self.http }
    }
}
