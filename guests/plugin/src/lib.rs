//! Deletes each record's copy from a service that has it at `/items/ID`.

use dispono_purge::http::{self, Request};
use dispono_purge::{Answer, Claimed, Outcome, Result, Target};

fn request(target: &Target, method: &str, path: &str) -> Result<Request> {
    Ok(Request::new(method, format!("{}/items{path}", target.url()?)).bearer(target.secret("token")))
}

/// At a wrong address, every copy would seem to be absent.
fn check(target: &Target) -> Result<()> {
    target.takes_only(&["url"], &["token"])?;
    match request(target, "GET", "")?.send()?.status {
        200 => Ok(()),
        status => Err(format!("the service answers with the status {status}").into()),
    }
}

fn purge(target: &Target, records: &[Claimed]) -> Result<Vec<Answer>> {
    let deletion = |record: &Claimed| request(target, "DELETE", &format!("/{}", http::escaped(&record.id)));
    let responses = http::send_all(&records.iter().map(deletion).collect::<Result<Vec<_>>>()?)?;
    let outcome = |status| match status {
        200 | 204 => Outcome::Deleted,
        404 => Outcome::Absent,
        status => Outcome::Refused(format!("the service answers with the status {status}")),
    };
    Ok(records.iter().zip(responses).map(|(record, it)| record.answer(outcome(it.status))).collect())
}

dispono_purge::plugin!(check, purge);
