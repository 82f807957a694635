//! Asks an application to delete its own copies, in calls that are signed as Standard Webhooks are.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use dispono_purge::http::{Request, Response};
use dispono_purge::{Answer, Claimed, Outcome, Result, Target};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

/// The least that the specification allows.
const SHORTEST_KEY: usize = 24;

fn check(target: &Target) -> Result<()> {
    target.takes_only(&["url"], &["secret"])?;
    // With the time in it, a receiver that remembers calls does not answer from memory.
    let data = json!({ "collection": target.collection, "at": dispono_purge::seconds_since_1970() });
    answers(&call(target, "records.check", data)?, &[]).map(drop)
}

fn purge(target: &Target, records: &[Claimed]) -> Result<Vec<Answer>> {
    let one = |it: &Claimed| {
        let fields = Map::from_iter(it.fields.iter().map(|(name, values)| (name.clone(), json!(values))));
        json!({ "key": it.key, "id": it.id, "fields": fields })
    };
    let data = json!({ "collection": target.collection, "records": Vec::from_iter(records.iter().map(one)) });
    answers(&call(target, "records.purge", data)?, records)
}

fn answers(response: &Response, records: &[Claimed]) -> Result<Vec<Answer>> {
    if response.status == 204 {
        return Ok(records.iter().map(|it| it.answer(Outcome::Deleted)).collect());
    }
    let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
    body["results"]
        .as_array()
        .ok_or("the answer is neither a 204, nor JSON with `results`")?
        .iter()
        .map(answer)
        .collect()
}

fn answer(result: &Value) -> Result<Answer> {
    let outcome = match result["outcome"].as_str() {
        Some("deleted") => Outcome::Deleted,
        Some("absent") => Outcome::Absent,
        Some("refused") => Outcome::Refused(result["reason"].as_str().unwrap_or("no reason is given").into()),
        _ => return Err("an `outcome` is none of `deleted`, `absent` and `refused`".into()),
    };
    Ok(Answer { key: result["key"].as_str().ok_or("a result has no `key`")?.into(), outcome })
}

fn call(target: &Target, kind: &str, data: Value) -> Result<Response> {
    let secret = target.secret("secret").ok_or("it needs `secret` under `secrets`")?;
    let key = BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap_or(secret)).ok();
    let key =
        key.filter(|it| it.len() >= SHORTEST_KEY).ok_or("the secret must be 24 or more bytes, in base64")?;
    let body = json!({ "type": kind, "data": data }).to_string();
    let id = format!("msg_{}", BASE64_URL_SAFE_NO_PAD.encode(&Sha256::digest(&body)[..18]));
    let timestamp = dispono_purge::seconds_since_1970().to_string();
    let signature = Hmac::<Sha256>::new_from_slice(&key)?.chain_update(format!("{id}.{timestamp}.{body}"));
    let response = Request::new("POST", target.setting("url").map_or_else(|| target.url(), Ok)?)
        .header("webhook-id", &id)
        .header("webhook-timestamp", &timestamp)
        .header(
            "webhook-signature",
            &format!("v1,{}", BASE64_STANDARD.encode(signature.finalize().into_bytes())),
        )
        .header("idempotency-key", &id)
        .json(body)
        .send()?;
    // A 202 only promises to do it.
    match response.status {
        200 | 204 => Ok(response),
        status => Err(format!("the application answers with the status {status}").into()),
    }
}

dispono_purge::plugin!(check, purge);
