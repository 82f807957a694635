//! A digest by mail for each role: what waits for it, and what will soon be destroyed. It has counts and links, and
//! nothing of any record.

mod digest;

use std::time::Duration;

use lettre::message::Mailbox;
use lettre::message::header::ContentType;
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use serde::Serialize;
use url::Url;

use super::overview::{self};
use super::session::Session;
use crate::base::{Error, Moment, Result};
use crate::config::notices::NoticeSettings;
use crate::ledger::identity::new_id;
use crate::ledger::notices::{self, Notice};
use crate::policy::sha256;
use crate::store::{Access, Store, atomically};
use digest::Digest;

const URL_VARIABLE: &str = "DISPONO_SMTP_URL";
const TIME_TO_SEND: Duration = Duration::from_secs(60);

/// One role's digest for one address.
#[derive(Serialize)]
pub struct Mail {
    pub role: String,
    pub to: String,
    pub outcome: Delivery,
    pub text: String,
    /// Why it could not be sent.
    pub problem: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    Sent,
    /// In a dry run.
    ToSend,
    SentBefore,
    NothingToSay,
    Failed,
}

pub async fn send(session: &Session, is_a_dry_run: bool, on_mail: &dyn Fn(Mail)) -> Result<()> {
    let config = session.config()?;
    let lacking =
        || Error::input("the config has no `[notify]`").hint("add that table, with `smtp`, `from` and `to`");
    let (settings, console) = (config.notices.ok_or_else(lacking)?, config.console.public_url);
    let transport = transport(&settings)?;
    let job = session.open_job(if is_a_dry_run { Access::Read } else { Access::Write }).await?;
    let counts = overview::count_in(session, &job, settings.soon).await?;
    let health = overview::health_in(&*job.store, &job.layouts).await?;
    for (role, addresses) in &settings.to {
        let digest = Digest {
            job: &job,
            counts: &counts,
            health: &health,
            console: console.as_ref(),
            soon: settings.soon,
        };
        let (text, fingerprint) = digest.of(role);
        let notice =
            Notice { digest: sha256(format!("{fingerprint} {text}").as_bytes()), at: health.now.into() };
        for to in addresses {
            let message = message(
                &settings.from,
                to,
                format!("Dispono: what waits for {role} in {}", job.store_name),
                &text,
            )?;
            let sending = async || transport.send(message).await.map(drop).map_err(|cause| cause.to_string());
            let key = notices::key(role, to.email.as_ref());
            let (outcome, problem) = match text.is_empty() {
                true => (Delivery::NothingToSay, None),
                false => {
                    once(&*job.store, (&key, &notice, settings.remind), (!is_a_dry_run).then_some(sending))
                        .await?
                }
            };
            on_mail(Mail {
                role: role.clone(),
                to: to.email.to_string(),
                outcome,
                text: text.clone(),
                problem,
            });
        }
    }
    Ok(())
}

/// It is noted before it is sent, so that neither a crash nor a second process can send it twice.
async fn once(
    store: &dyn Store,
    (key, notice, remind): (&str, &Notice, Duration),
    send: Option<impl AsyncFnOnce() -> Result<(), String>>,
) -> Result<(Delivery, Option<String>)> {
    let is_known = |last: &Option<Notice>| {
        last.as_ref().is_some_and(|it| {
            it.digest == notice.digest && Moment::from(it.at).plus(remind) > notice.at.into()
        })
    };
    let Some(send) = send else {
        return Ok((
            if is_known(&notices::read(store, key).await?) { Delivery::SentBefore } else { Delivery::ToSend },
            None,
        ));
    };
    let last = atomically(store, async |tx| {
        let last = notices::read(tx, key).await?;
        if !is_known(&last) {
            notices::put(tx, key, Some(notice)).await?;
        }
        Ok(last)
    })
    .await?;
    if is_known(&last) {
        return Ok((Delivery::SentBefore, None));
    }
    let Err(problem) = send().await else { return Ok((Delivery::Sent, None)) };
    atomically(store, async |tx| notices::put(tx, key, last.as_ref()).await).await?;
    Ok((Delivery::Failed, Some(problem)))
}

/// Its errors never quote the URL.
fn transport(settings: &NoticeSettings) -> Result<AsyncSmtpTransport<Tokio1Executor>> {
    let hint = format!(
        "set `smtp` under `[notify]`, or {URL_VARIABLE}, to `smtps://USER:PASSWORD@HOST` or `smtp://HOST:587?tls=required`"
    );
    let text = std::env::var(URL_VARIABLE).ok().or(settings.smtp.clone()).unwrap_or_default();
    let wrong = |cause: &str| Error::input(format!("the mail server's URL {cause}")).hint(&hint);
    let url = Url::parse(&text).map_err(|_| wrong("is missing, or is no URL"))?;
    let is_encrypted = url.scheme() == "smtps"
        || url.query_pairs().any(|(name, value)| name == "tls" && value == "required");
    if url.password().is_some() && !is_encrypted {
        return Err(wrong("has a password, which would be sent in the clear"));
    }
    let builder =
        AsyncSmtpTransport::<Tokio1Executor>::from_url(&text).map_err(|_| wrong("cannot be used"))?;
    Ok(builder.timeout(Some(TIME_TO_SEND)).build())
}

fn message(from: &Mailbox, to: &Mailbox, subject: String, text: &str) -> Result<Message> {
    let heading = Message::builder()
        .from(from.clone())
        .to(to.clone())
        .subject(subject)
        .message_id(Some(format!("<{}@{}>", new_id(), from.email.domain())));
    heading.header(ContentType::TEXT_PLAIN).body(text.to_owned()).map_err(Error::input)
}
