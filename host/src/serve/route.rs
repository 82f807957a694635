//! One route: who may use it, what it calls, and how that is shown or described.

use futures_util::future::LocalBoxFuture;
use schemars::{JsonSchema, Schema, SchemaGenerator};

use super::call::Call;
use super::reply::{IntoReply, Reply};
use super::who::Who;
use crate::base::{Error, Result, did_you_mean};

pub type Handler = Box<dyn for<'a> Fn(&'a Call) -> LocalBoxFuture<'a, Result<Reply>> + Send + Sync>;

pub struct Route {
    pub is_a_post: bool,
    pub path: &'static str,
    pub who: Who,
    pub handler: Handler,
    pub template: &'static str,
    /// What is shown until the form says `confirmed`. It must change no record.
    pub preview: Option<Handler>,
    /// The page that has its form, which is shown again with an error.
    pub form: &'static str,
    pub most_mib: usize,
    /// Only in the API.
    pub summary: &'static str,
    pub parameters: &'static [Parameter],
    pub result: Option<fn(&mut SchemaGenerator) -> Schema>,
}

/// Its name, its kind and what it means.
pub type Parameter = (&'static str, Kind, &'static str);

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    Required,
    Flag,
    Number,
    Texts,
    Objects,
}

pub trait Operation<T>: AsyncFn(&Call) -> Result<T> + Copy + Send + Sync + 'static {}

impl<T, F: AsyncFn(&Call) -> Result<T> + Copy + Send + Sync + 'static> Operation<T> for F {}

fn handler<T: IntoReply>(operation: impl Operation<T>) -> Handler {
    Box::new(move |call| Box::pin(async move { operation(call).await?.into_reply() }))
}

pub fn get<T: IntoReply>(
    path: &'static str,
    who: Who,
    operation: impl Operation<T>,
    template: &'static str,
) -> Route {
    let handler = handler(operation);
    Route {
        is_a_post: false,
        path,
        who,
        handler,
        template,
        preview: None,
        form: "",
        most_mib: 1,
        summary: "",
        parameters: &[],
        result: None,
    }
}

pub fn post<T: IntoReply>(
    path: &'static str,
    who: Who,
    operation: impl Operation<T>,
    template: &'static str,
    form: &'static str,
) -> Route {
    Route { is_a_post: true, form, ..get(path, who, operation, template) }
}

/// `line` is its method and its path.
pub fn api<T: IntoReply + JsonSchema>(
    line: &'static str,
    who: Who,
    operation: impl Operation<T>,
    summary: &'static str,
) -> Route {
    Route { result: Some(SchemaGenerator::subschema_for::<T>), ..plain_api(line, who, operation, summary) }
}

/// One whose result has no schema.
pub fn plain_api<T: IntoReply>(
    line: &'static str,
    who: Who,
    operation: impl Operation<T>,
    summary: &'static str,
) -> Route {
    let (method, path) = line.split_once(' ').unwrap_or_default();
    Route { is_a_post: method == "POST", summary, ..get(path, who, operation, "") }
}

impl Route {
    pub fn after<T: IntoReply>(self, preview: impl Operation<T>) -> Self {
        Self { preview: Some(handler(preview)), ..self }
    }

    pub fn taking(self, parameters: &'static [Parameter]) -> Self {
        Self { parameters, ..self }
    }

    pub fn up_to_mib(self, most_mib: usize) -> Self {
        Self { most_mib, ..self }
    }

    pub fn method(&self) -> &'static str {
        if self.is_a_post { "POST" } else { "GET" }
    }

    /// A name that is misspelt, or a second value, would be passed over, and could leave a hold narrower than was meant.
    pub fn check(&self, pairs: &[(String, String)]) -> Result<()> {
        let names = Vec::from_iter(self.parameters.iter().map(|it| it.0));
        if let Some((name, _)) = pairs.iter().find(|(name, _)| !names.contains(&name.as_str())) {
            return Err(Error::input(format!("there is no parameter `{name:.60}`"))
                .hint(did_you_mean(&format!("{name:.60}"), &names)));
        }
        self.parameters.iter().try_for_each(|(name, kind, _)| {
            match (kind, &Vec::from_iter(pairs.iter().filter(|it| it.0 == *name).map(|it| it.1.as_str()))[..])
            {
                (Kind::Texts | Kind::Objects, _) | (Kind::Flag, ["true" | "false"]) => Ok(()),
                (_, [_, _, ..]) => Err(Error::input(format!("`{name}` takes one value"))),
                (Kind::Flag, [_]) => Err(Error::input(format!("`{name}` is `true` or `false`"))),
                _ => Ok(()),
            }
        })
    }
}
