//! Reaching MongoDB, or saying why not.

use bson::doc;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::support::mongod::{Mongod, free_port, wait};
use crate::support::*;

#[test]
fn a_standalone_server_is_named_as_the_cause() {
    let (site, standalone) = (Site::before_init(), Mongod::start(&[]));
    standalone.client("");
    for url in [standalone.url(), format!("mongodb://127.0.0.1:{}", standalone.port)] {
        site.folder.dispono_at(&url, "init").exits(2).says("a standalone `mongod`").says("--replSet");
    }
}

#[test]
fn an_unreachable_server_is_named_as_the_cause() {
    let host = format!("127.0.0.1:{}", free_port());
    let ran = Site::before_init().folder.dispono_at(&format!("mongodb://job:hunter2@{host}"), "run").exits(3);
    ran.says(&format!("cannot reach MongoDB at `{host}`")).says("refused").never_says("hunter2");
}

#[test]
fn a_wrong_replica_set_name_is_named_as_the_cause() {
    let url = Mongod::shared().url().replace("rs0", "other");
    Site::before_init().folder.dispono_at(&url, "run").exits(2).says("is `rs0`, not `other`");
}

#[test]
fn a_database_with_no_such_collection_is_refused_and_not_created() {
    let site = Site::before_init();
    site.db.command(doc! { "drop": "documents" });
    for command in ["init", "plan", "run", "show a", "log show"] {
        site.dispono(command).exits(2).says(&format!("`{}` has no collection `documents`", site.db.0.name()));
    }
    assert_eq!(site.db.collections(), [""; 0]);
}

#[test]
fn tls_and_authentication_go_through_the_url() {
    let secrets = certificates();
    let path = |name| secrets.path(name).display().to_string();
    let (authority, own, key_file) = (path("ca.pem"), path("server.pem"), path("key"));
    let server = Mongod::start(&[
        "--replSet",
        "rs0",
        "--keyFile",
        &key_file,
        "--tlsMode",
        "requireTLS",
        "--tlsCAFile",
        &authority,
        "--tlsCertificateKeyFile",
        &own,
        "--tlsAllowConnectionsWithoutCertificates",
    ]);
    let tls = format!("&tls=true&tlsCAFile={authority}");
    let first = server.client(&tls);
    server.initiate(&first);
    wait(
        first.database("admin").run_command(doc! { "createUser": "root", "pwd": "root", "roles": ["root"] }),
    )
    .unwrap();
    let url =
        |credentials: &str, options: &str| server.url().replace("//", &format!("//{credentials}")) + options;
    let root = wait(mongodb::Client::with_uri_str(url("root:root@", &tls))).unwrap();

    let site = Site::on(&root, url("job:hunter2%40%2F@", &tls));
    for (user, role) in [("job", "readWrite"), ("auditor", "read")] {
        let roles = [doc! { "role": role, "db": site.db.0.name() }];
        wait(
            root.database("admin")
                .run_command(doc! { "createUser": user, "pwd": "hunter2@/", "roles": &roles }),
        )
        .unwrap();
    }
    site.add_dossier("D");
    site.add([record("a").in_dossier("D")]);
    site.dispono("init").exits(0).never_says("hunter2");
    let auditor = url("auditor:hunter2%40%2F@", &tls);
    for (url, code, cause) in [
        (url("job:hunter2@", &tls), 2, "refused the user name or password"),
        (url("", &tls), 2, "requires authentication"),
        (auditor.clone(), 2, "denied access"),
        (url("job:hunter2@", "&tls=true"), 3, "certificate"),
        (url("job:hunter2@", ""), 3, "TLS options"),
        (url("job:hunter2@", &format!("{tls}.missing")), 2, "ca.pem.missing"),
        (url("job:hunter2@", &format!("{tls}&tlsCertificateKeyFile=missing")), 2, "does not exist"),
    ] {
        site.folder.dispono_at(&url, "run").exits(code).says(cause).never_says("hunter2");
    }
    for command in ["plan", "show a", "log show"] {
        site.folder.dispono_at(&auditor, command).exits(0);
    }
    site.run().exits(0).never_says("hunter2");
    site.assert_destroyed("a");
    assert!(!format!("{:?}", site.db.dump()).contains("hunter2"));
}

fn certificates() -> Folder {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "Test authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let server = CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &authority).unwrap();
    let folder = Folder::new();
    folder.write("ca.pem", authority.pem()).write("server.pem", server.pem() + &key.serialize_pem());
    let private = std::os::unix::fs::PermissionsExt::from_mode(0o600);
    std::fs::set_permissions(folder.write("key", "sharedbythemembers").path("key"), private).unwrap();
    folder
}
