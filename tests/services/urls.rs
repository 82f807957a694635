//! The options in the URLs that users have.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::Command;
use std::sync::mpsc::{Sender, channel};
use std::thread;

use bson::spec::BinarySubtype;
use bson::{Binary, Bson, Document, doc};

use crate::support::mongod::{Mongod, wait};
use crate::support::*;

#[test]
fn each_compressor_is_used() {
    let site = Site::new();
    for compressor in ["zstd", "zlib", "snappy"] {
        let received = || {
            let status = Bson::from(site.db.command(doc! { "serverStatus": 1 })).into_relaxed_extjson();
            status["network"]["compression"][compressor]["decompressor"]["bytesIn"].as_i64().unwrap()
        };
        let (before, url) = (received(), format!("{}&compressors={compressor}", Mongod::shared().url()));
        site.add([record(compressor)]);
        site.folder.dispono_at(&url, "run").exits(0);
        site.assert_destroyed(compressor);
        assert!(received() > before, "{compressor}");
    }
}

#[test]
fn an_applications_url_works_and_what_it_asks_for_in_vain_is_named() {
    let site = Site::new();
    let with = |options: &str| format!("{}&{options}", Mongod::shared().url());
    let usual =
        with("retryWrites=true&w=majority&appName=Cluster0&uuidRepresentation=standard&maxPoolSize=50&");
    site.folder.dispono_at(&usual, "plan").exits(0).never_says("warning");
    let tuned = with(
        "readPreference=secondary&readPreferenceTags=nodeType:ANALYTICS&w=0&socketTimeoutMS=1&compressors=none",
    );
    site.folder
        .dispono_at(&tuned, "plan")
        .exits(0)
        .says("`readPreference`, `readPreferenceTags`, `w`, `socketTimeoutMS`");
    site.add([record("a")]);
    site.folder.dispono_at(&tuned, "run").exits(0);
    site.assert_destroyed("a");

    let elsewhere = Mongod::shared().url().replace("/?", "/staging?");
    site.folder.dispono_at(&elsewhere, "plan").exits(0).says("names the database `staging`, but `dms_");
    for (options, words) in [
        ("authMechanism=GSSAPI", "asks for Kerberos"),
        ("tlsAllowInvalidHostnames=true", "does not support"),
        ("replicaSets=rs0", "the unknown option `replicaSets`"),
        ("tlsCertificateKeyFilePassword=x&hunter2=x", "a bad option"),
    ] {
        site.folder
            .dispono_at(&with(options), "run")
            .exits(2)
            .says(words)
            .says("hint: ")
            .never_says("hunter2");
    }
}

#[test]
fn a_client_certificate_with_an_encrypted_key_names_the_actor() {
    let secrets = Folder::new();
    let openssl = |arguments: &str| {
        let mut command = Command::new("openssl");
        let output = command.args(arguments.split(' ')).current_dir(secrets.path("")).output();
        Ran::from(output.expect("`openssl` is not on the PATH")).exits(0).stdout
    };
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    openssl(&format!("{request} -subj /CN=Authority -keyout ca.key -out ca.pem"));
    for (name, subject) in [("server", "/O=Servers/CN=db"), ("client", "/O=Clients/CN=job")] {
        let leaf =
            "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
        let certificate = openssl(&format!("{request} {leaf} -subj {subject} -keyout {name}.key"));
        for (file, cipher) in [("pem", "-nocrypt"), ("locked", "-v2 aes-256-cbc -passout pass:hunter2@/")] {
            let key = openssl(&format!("pkcs8 -topk8 -in {name}.key {cipher}"));
            secrets.write(format!("{name}.{file}"), format!("{certificate}{key}"));
        }
    }
    let path = |name| secrets.path(name).display().to_string();
    let (authority, own) = (path("ca.pem"), path("server.pem"));
    let tls_options = ["--tlsMode", "requireTLS", "--tlsCAFile", &authority, "--tlsCertificateKeyFile", &own];
    let server = Mongod::start(&[&["--replSet", "rs0"], &tls_options[..]].concat());
    let tls = |file| format!("&tls=true&tlsCAFile={authority}&tlsCertificateKeyFile={}", path(file));
    let client = server.client(&tls("client.pem"));
    server.initiate(&client);

    let url = |password: &str| {
        let x509 = "authSource=%24external&authMechanism=MONGODB-X509";
        format!("{}{}&tlsCertificateKeyFilePassword={password}&{x509}", server.url(), tls("client.locked"))
    };
    let site = Site::on(&client, url("hunter2%40%2F"));
    site.dispono("init").exits(2).says("authentication with `MONGODB-X509` failed").never_says("hunter2");
    wait(client.database("$external").run_command(doc! { "createUser": "CN=job,O=Clients", "roles": [] }))
        .unwrap();
    site.add([record("a")]);
    site.dispono("init").exits(0);
    site.run().exits(0).never_says("hunter2");
    site.assert_destroyed("a");
    assert_eq!(site.log().of_kind("run_started")[0]["actor"]["name"], "CN=job,O=Clients");
    site.folder.dispono_at(&url("hunter3"), "run").exits(2).says("cannot be decrypted").never_says("hunter3");
}

/// The community server lacks this mechanism, so a relay plays the server's part in it.
#[test]
fn aws_credentials_from_the_environment_sign_the_login() {
    let (site, port) = (Site::new(), Mongod::shared().port);
    let url = |port| {
        format!(
            "mongodb://127.0.0.1:{port}/?directConnection=true&authSource=%24external&authMechanism=MONGODB-AWS"
        )
    };
    site.folder.dispono_at(&url(port), "run").exits(2).says("authentication with `MONGODB-AWS` failed");

    let (listener, (sender, signatures)) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap(), channel());
    let relayed = url(listener.local_addr().unwrap().port());
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let sender = sender.clone();
            thread::spawn(move || relay(client, port, &sender));
        }
    });
    site.add([record("a")]);
    site.folder.dispono_at(&relayed, "run").exits(0);
    site.assert_destroyed("a");
    let signature = signatures.try_recv().unwrap();
    assert!(
        signature.starts_with(&format!("AWS4-HMAC-SHA256 Credential={}/", seaweed::KEYS[0].1)),
        "{signature}"
    );
}

/// Passes on all but the two commands of a login, which it answers itself.
fn relay(mut client: TcpStream, port: u16, signatures: &Sender<String>) -> io::Result<()> {
    // The header, the flags, and the kind of the first section.
    const BODY: usize = 21;
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    let (mut replies, mut back) = (server.try_clone()?, client.try_clone()?);
    thread::spawn(move || io::copy(&mut replies, &mut back));
    loop {
        let mut length = [0; 4];
        client.read_exact(&mut length)?;
        let mut request = length.to_vec();
        request.resize(u32::from_le_bytes(length) as usize, 0);
        client.read_exact(&mut request[4..])?;
        let command = Document::from_reader(&request[BODY..]).unwrap_or_default();
        let Ok(payload) = command.get_binary_generic("payload") else {
            server.write_all(&request)?;
            continue;
        };
        let binary = |bytes| Binary { subtype: BinarySubtype::Generic, bytes };
        let payload = Document::from_reader(&payload[..]).unwrap();
        let answer = match payload.get_binary_generic("r") {
            // The client signs the host's name, and never calls it.
            Ok(nonce) => doc! { "s": binary(nonce.repeat(2)), "h": "localhost" },
            Err(_) => {
                signatures.send(payload.get_str("a").unwrap().to_owned()).ok();
                doc! {}
            }
        };
        let reply = doc! { "ok": 1, "conversationId": 1, "done": answer.is_empty(), "payload": binary(answer.to_vec().unwrap()) };
        let body = reply.to_vec().unwrap();
        let length = ((BODY + body.len()) as u32).to_le_bytes();
        client
            .write_all(&[&length, &[0; 4], &request[4..8], &request[12..16], &[0; 5], &body[..]].concat())?;
    }
}
