//! Reading a store's URL, which is often copied from an application that has another driver.

use mongodb::options::ConnectionString;

use crate::base::{Error, Result};

/// Options that are not followed, each with the values that ask for what is done anyway.
const IGNORED: [(&str, &[&str]); 20] = [
    // Dispono reads from the primary, and writes to a majority.
    ("readPreference", &["primary"]),
    ("readPreferenceTags", &[]),
    ("maxStalenessSeconds", &[]),
    ("readConcernLevel", &["local", "majority"]),
    ("w", &["majority"]),
    ("wtimeoutMS", &[]),
    ("wtimeout", &[]),
    ("journal", &["true"]),
    ("j", &["true"]),
    ("safe", &["true"]),
    // It keeps ids as they are stored.
    ("uuidRepresentation", &["standard", "unspecified"]),
    // These tune other drivers, and this one refuses them.
    ("socketTimeoutMS", &[]),
    ("timeoutMS", &[]),
    ("maxLifeTimeMS", &[]),
    ("waitQueueMultiple", &[]),
    ("serverSelectionTryOnce", &[]),
    ("socketCheckIntervalMS", &[]),
    ("connect", &[]),
    ("tlsDisableOCSPEndpointCheck", &["true"]),
    ("tlsDisableCertificateRevocationCheck", &["true"]),
];

/// Other drivers' ways to say what this one does when it is told nothing.
const DEFAULTS: [&str; 5] = [
    "",
    "authMechanism=DEFAULT",
    "compressors=none",
    "compressors=disabled",
    "tlsAllowInvalidHostnames=false",
];

/// Also returns the names of the options that have no effect. No error holds any part of a password.
pub fn parse(url: &str) -> Result<(ConnectionString, Vec<String>)> {
    let (scheme, rest) = url.split_once("://").unwrap_or((url, ""));
    let (credentials, hosts) = rest.rsplit_once('@').unwrap_or(("", rest));
    // The driver would take part of such a password for a host, and quote it.
    if credentials.contains(['/', '?']) {
        return Err(bad_credentials());
    }
    let (start, options) = url.split_once('?').unwrap_or((url, ""));
    let (options, ignored) = followed(options)?;
    let with_options = |start: &str| {
        ConnectionString::parse(if options.is_empty() {
            start.to_owned()
        } else {
            format!("{start}?{options}")
        })
    };
    let cause = match with_options(start) {
        Ok(url) => return Ok((url, ignored)),
        Err(cause) => cause,
    };
    let hosts = hosts.split('?').next().unwrap_or_default();
    // What has no `@` may be credentials whose host was left out.
    Err(match ConnectionString::parse(start) {
        Ok(_) => bad_option(&options, &cause),
        Err(_) if ConnectionString::parse(format!("{scheme}://{hosts}")).is_ok() => bad_credentials(),
        Err(_) => Error::input("the store's URL cannot be read")
            .hint("write it like `mongodb://USER:PASSWORD@HOST:PORT/?replicaSet=NAME`"),
    })
}

/// The options for the driver, and the names of those that ask for something else than is done.
fn followed(options: &str) -> Result<(String, Vec<String>)> {
    let (mut kept, mut ignored) = (Vec::new(), Vec::new());
    for option in
        options.split('&').filter(|option| !DEFAULTS.iter().any(|it| it.eq_ignore_ascii_case(option)))
    {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        check_supported(&name.to_lowercase(), &value.to_lowercase().replace("%3a", ":"))?;
        match IGNORED.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            None => kept.push(option),
            Some((_, anyway)) if anyway.iter().any(|it| it.eq_ignore_ascii_case(value)) => {}
            Some((known, _)) => ignored.push((*known).to_owned()),
        }
    }
    ignored.dedup();
    Ok((kept.join("&"), ignored))
}

fn check_supported(name: &str, value: &str) -> Result<()> {
    let mechanisms = "use a password, `MONGODB-X509` or `MONGODB-AWS`";
    let (what, hint) = match name {
        "authmechanism" if value == "gssapi" => ("Kerberos (`GSSAPI`)", mechanisms),
        "authmechanismproperties"
            if value.contains("environment:azure") || value.contains("environment:gcp") =>
        {
            ("`MONGODB-OIDC` with an identity of Azure or Google Cloud", mechanisms)
        }
        "proxyhost" => ("a SOCKS proxy (`proxyHost`)", "run the job where it can reach the servers"),
        "tlsallowinvalidhostnames" => ("`tlsAllowInvalidHostnames`", "name the host as its certificate does"),
        _ => return Ok(()),
    };
    Err(Error::input(format!("the store's URL asks for {what}, which Dispono does not support")).hint(hint))
}

fn bad_option(options: &str, cause: &mongodb::error::Error) -> Error {
    // After a secret with a bare `&` in it, what looks like an option is the rest of that secret.
    let is_secret = |option: &&str| ["password", "token"].iter().any(|it| option.to_lowercase().contains(it));
    let is_unknown = |option: &&str| {
        let alone = ConnectionString::parse(format!("mongodb://host/?{option}"));
        alone.is_err_and(|cause| cause.kind.to_string().contains("Unsupported option"))
    };
    let unknown = options.split('&').take_while(|option| !is_secret(option)).find(is_unknown);
    match unknown.and_then(|option| option.split_once('=')) {
        Some((name, _)) => Error::input(format!("the store's URL has the unknown option `{name}`"))
            .hint("correct its name, or take it out"),
        None => Error::input(format!("the store's URL has a bad option: {}", cause.kind))
            .hint("options follow the `?`, as in `?replicaSet=rs0&tls=true`"),
    }
}

fn bad_credentials() -> Error {
    Error::input("the user name or password in the store's URL cannot be read")
        .hint("percent-encode each of `: / ? # [ ] @ %` in them, and any `@` in an option")
}
