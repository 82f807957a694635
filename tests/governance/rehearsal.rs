//! Holds, approvals and restores on the embedded store, where nobody is authenticated.

use crate::support::*;

#[test]
fn every_workflow_works_on_the_embedded_store_as_the_system_user() {
    let folder = Folder::new();
    folder
        .dispono("demo .")
        .exits(0)
        .says("Counsel places a hold")
        .says("Approved by")
        .says("(unauthenticated)");
    let config = std::fs::read_to_string(folder.path("dispono.toml")).unwrap();
    folder.write("dispono.toml", config.replace("\"0s\"", "\"7d\""));
    let run = || folder.dispono("run --json").tally();
    folder.dispono("hold list").exits(0).says("case-114").says("tax-audit");

    folder.dispono("review list --role legal --csv queue.csv").exits(0);
    let mut approve = folder.command("review approve --file queue.csv --json");
    let ran = Ran::from(
        approve.envs(["USER", "LOGNAME", "SUDO_USER"].map(|name| (name, "forged"))).output().unwrap(),
    );
    let approved = ran.exits(0).of_kind("review")[0]["approved"].clone();
    let marking = run();
    assert!(marking["marked"] == approved && approved != 0);
    folder.dispono("hold place all --where true --reason r").exits(0).says("restored");
    folder.dispono("hold release all --reason r").exits(0);
    let marking = run();
    assert_eq!(marking["marked"], approved);
    folder.dispono(&format!("restore --run {}", marking["run"])).exits(0);
    folder
        .dispono("review reject --file queue.csv --reason r --until 2999-01-01")
        .exits(1)
        .says("has changed");
    folder.dispono("review list --role legal --csv queue.csv --force").exits(0);
    folder.dispono("review reject --file queue.csv --reason r --until 2999-01-01").exits(0);
    assert_eq!(run()["marked"], 0);

    let log = folder.dispono("log show --json").never_says("forged");
    let user = Ran::from(std::process::Command::new("id").arg("-un").output().unwrap()).stdout;
    for kind in ["hold_placed", "hold_released", "approved", "rejected", "restored", "run_started"] {
        assert_eq!(
            log.of_kind(kind)[0]["actor"],
            serde_json::json!({ "name": user.trim(), "authenticated": false })
        );
    }
}
