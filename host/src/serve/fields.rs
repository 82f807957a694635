//! What a request says, from its path, its query, its form or its JSON. An operation reads them all alike.

use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{FromRequest, Multipart, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::failure::Failure;
use crate::base::{Error, Result};

const TIME_TO_SEND: Duration = Duration::from_mins(2);
const USUAL_PAGE: usize = 50;
const LARGEST_PAGE: usize = 500;

#[derive(Default)]
pub struct Fields {
    /// A name can come more than once.
    pub pairs: Vec<(String, String)>,
    /// An uploaded file's name and bytes.
    pub upload: Option<(String, Bytes)>,
}

impl Fields {
    pub fn add_encoded(&mut self, bytes: &[u8]) {
        self.pairs.extend(url::form_urlencoded::parse(bytes).into_owned());
    }

    pub async fn add_body(&mut self, head: &Parts, body: Body, most_mib: usize) -> Result<(), Failure> {
        let bytes = tokio::time::timeout(TIME_TO_SEND, axum::body::to_bytes(body, most_mib << 20)).await;
        let bytes = bytes
            .map_err(|_| Failure::new(StatusCode::REQUEST_TIMEOUT, "the request took too long to arrive"))?;
        let bytes = bytes.map_err(|_| {
            Failure::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                &format!("this request may have at most {most_mib} MiB"),
            )
        })?;
        let kind = head.headers.get(header::CONTENT_TYPE).and_then(|it| it.to_str().ok()).unwrap_or_default();
        match kind.split(';').next().unwrap_or_default().trim().to_lowercase().as_str() {
            _ if bytes.is_empty() => {}
            "application/x-www-form-urlencoded" => self.add_encoded(&bytes),
            "application/json" => self.add_json(&bytes)?,
            "multipart/form-data" => self.add_parts(Request::from_parts(head.clone(), bytes.into())).await?,
            _ => return Err(Failure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "send `application/json`")),
        }
        Ok(())
    }

    /// A list gives its name once for each item. Anything but a text stands as its JSON.
    fn add_json(&mut self, bytes: &[u8]) -> Result<()> {
        let object: Map<String, Value> = serde_json::from_slice(bytes)
            .map_err(|cause| Error::input(format!("the body is no JSON object: {cause}")))?;
        for (name, value) in &object {
            let items = value
                .as_array()
                .map_or(std::slice::from_ref(value), Vec::as_slice)
                .iter()
                .filter(|it| !it.is_null());
            self.pairs.extend(
                items.map(|item| (name.clone(), item.as_str().map_or(item.to_string(), String::from))),
            );
        }
        Ok(())
    }

    async fn add_parts(&mut self, request: Request) -> Result<()> {
        let mut parts = Multipart::from_request(request, &()).await.map_err(Error::input)?;
        while let Some(part) = parts.next_field().await.map_err(Error::input)? {
            match (part.file_name().map(String::from), part.name().unwrap_or_default().to_owned()) {
                (Some(file), _) => {
                    self.upload =
                        Some((file, part.bytes().await.map_err(Error::input)?)).filter(|it| !it.1.is_empty())
                }
                (None, name) => self.pairs.push((name, part.text().await.map_err(Error::input)?)),
            }
        }
        Ok(())
    }

    /// As they were sent, with the empty ones.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.pairs.iter().filter(move |it| it.0 == name).map(|it| it.1.as_str())
    }

    /// `None` if it is missing or blank.
    pub fn text(&self, name: &str) -> Option<String> {
        self.all(name).next().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty())
    }

    pub fn required(&self, name: &str) -> Result<String> {
        self.text(name).ok_or_else(|| Error::input(format!("`{name}` must be filled in")))
    }

    pub fn is_set(&self, name: &str) -> bool {
        self.text(name).is_some_and(|it| it == "true")
    }

    /// From a text area, a list, or a column that was pasted.
    pub fn lines(&self, name: &str) -> Vec<String> {
        self.all(name)
            .flat_map(str::lines)
            .map(str::trim)
            .filter(|it| !it.is_empty())
            .map(String::from)
            .collect()
    }

    /// Each value of `name`, as JSON.
    pub fn objects<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>> {
        self.all(name)
            .map(|text| {
                serde_json::from_str(text).map_err(|cause| Error::input(format!("in `{name}`: {cause}")))
            })
            .collect()
    }

    /// How many items a page is to have.
    pub fn limit(&self) -> Result<usize> {
        let limit = self
            .text("limit")
            .map_or(Some(USUAL_PAGE), |text| text.parse().ok().filter(|it| (1..=LARGEST_PAGE).contains(it)));
        limit.ok_or_else(|| Error::input(format!("`limit` must be from 1 to {LARGEST_PAGE}")))
    }
}

/// A word that names one of a few choices.
pub fn choice<T: DeserializeOwned>(name: &str, word: &str) -> Result<T> {
    serde_json::from_value(word.into()).map_err(|cause| Error::input(format!("for `{name}`: {cause}")))
}
