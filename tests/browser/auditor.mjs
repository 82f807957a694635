// An auditor searches and verifies the log, gets proofs, and is offered nothing that changes anything.

import assert from "node:assert/strict";

import { HOSTILE } from "./visitor.mjs";

const HARMLESS = ["Filter", "See what it covers"];

export async function auditor(me) {
  for (const job of [searches, verifies, getsAProof, changesNothing]) await job(me);
}

async function searches(me) {
  await me.follows("Log");
  await me.reads("Hold released", "The case is settled");
  await me.follows("Older entries");
  await me.cannotRead("The case is settled");
  await me.field("What").selectOption({ label: "Rejected" });
  await me.presses("Search");
  assert.equal(await me.row("By Demo reviewer").count(), 1);
  await me.reads(HOSTILE, "Until 30 June 2099");
  await me.field("What").selectOption({ label: "Anything" });
  await me.fills({ Record: "CON-0331" });
  await me.presses("Search");
  await me.sees("Log", "log");
  await me.reads("Checked against the register");
  await me.cannotRead(HOSTILE);
}

async function verifies(me) {
  await me.presses("Verify the log");
  await me.sees("The log is intact", "verified");
  await me.reads(/All [\d,]{3,} sealed entries are as they were signed/);
}

async function getsAProof(me) {
  await me.follows("Download proofs");
  await me.fills({ "Registration number or id": "INV-0000" });
  await me.presses("Make its certificate");
  await me.reads("the destruction of 1 record.");
  assert((await me.downloads("Download the proof")).bytes.includes("65f1c0de0000000000000000"));
}

async function changesNothing(me) {
  for (const address of ["/reviews", "/going", "/holds", "/hold?name=case-202", "/records?id=CON-0295"]) {
    await me.goesTo(address);
    const buttons = await me.main.getByRole("button").allInnerTexts();
    assert.deepEqual(buttons.filter((it) => !HARMLESS.includes(it)), [], address);
    assert.equal(await me.main.getByRole("link", { name: /Place a hold|Add to it/ }).count(), 0, address);
  }
  await me.goesTo("/holds/new");
  await me.sees("Not allowed", "not-allowed");
}
