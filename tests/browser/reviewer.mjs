// A reviewer answers for one record, a selection and a destruction list.

import assert from "node:assert/strict";

import { HOSTILE } from "./visitor.mjs";

export async function reviewer(me) {
  for (const job of [filters, approvesByKeyboard, rejects, extendsTwo, meetsAChange, answersAList]) await job(me);
}

const box = (me, record) => me.main.getByRole("checkbox", { name: `Select ${record}` });

async function queue(me) {
  const records = await me.main.getByRole("table").getByRole("link").allInnerTexts();
  return records.sort();
}

async function filters(me) {
  await me.sees("Your reviews", "reviews");
  assert.equal((await queue(me)).length, 9);
  assert.match(await me.text(me.row("CON-0331")), /Sample contract 331 1,?155,?000/);
  await me.field("Class").selectOption("invoice");
  await me.presses("Filter");
  assert.deepEqual(await queue(me), ["INV-0135"]);
  await me.field("Schedule").selectOption("LEG-10");
  await me.presses("Filter");
  await me.reads("Nothing is waiting that fits these filters.");
  await me.follows("Reviews");
  await me.presses("Approve…");
  await me.reads("Select at least one record.");
}

async function approvesByKeyboard(me) {
  await me.entersOn(me.anchor("Reviews"));
  await me.tabsTo(box(me, "CON-0331"));
  await me.page.keyboard.press("Space");
  await me.entersOn(me.button("Approve…"));
  await me.sees("Approve the destruction of 1 record?");
  await me.tabsTo(me.field("Note"));
  await me.page.keyboard.type("Checked against the register");
  await me.entersOn(me.button("Approve"));
  await me.reads("1 record approved.");
  await me.entersOn(me.anchor("Back to the queue"));
  assert(!(await queue(me)).includes("CON-0331"));
  await me.follows("About to go");
  assert((await queue(me)).includes("CON-0331"));
}

async function rejects(me) {
  await me.follows("Reviews");
  await me.follows("CON-0325");
  await me.sees("Record CON-0325", "record-waiting");
  await me.presses("Reject…");
  await me.sees("Reject the destruction of 1 record?", "reject");
  await me.fills({ Reason: HOSTILE, "Keep until": "2099-06-30" });
  await me.presses("Reject");
  await me.sees("Your answer", "answered");
  await me.reads("1 record rejected");
  await me.follows("Back to the queue");
  assert(!(await queue(me)).includes("CON-0325"));
}

async function extendsTwo(me) {
  await me.follows("Select all on this page");
  assert.equal(await me.main.getByRole("checkbox", { checked: true }).count(), 7);
  await me.follows("Select none");
  for (const record of ["CON-0319", "CON-0313"]) await box(me, record).check();
  await me.presses("Extend…");
  await me.presses("Go back");
  assert.equal(await me.main.getByRole("checkbox", { checked: true }).count(), 2);
  await me.presses("Extend…");
  await me.sees("Extend the retention of 2 records?", "extend");
  await me.fills({ Reason: "The warranty still runs", "Keep until": "2 years" });
  await me.presses("Extend");
  await me.reads("2 records extended.");
  await me.follows("Back to the queue");
  assert.equal((await queue(me)).length, 5);
}

async function meetsAChange(me) {
  await box(me, "CON-0301").check();
  await me.presses("Approve…");
  await me.sees("Approve the destruction of 1 record?", "approve");
  await me.meanwhile("records manager", async (manager) => {
    await manager.finds("CON-0301");
    await manager.presses("Record an event…");
    await manager.presses("Record the event");
    await manager.sees("Event recorded");
  });
  await me.presses("Approve");
  await me.reads("Your answer was refused for 1 record");
  await me.inspects("answer-refused");
  await me.follows("Back to the queue");
  assert((await queue(me)).includes("CON-0301"));
}

async function answersAList(me) {
  await me.presses("Make a destruction list");
  await me.sees(/^Destruction list DL-/, "list");
  assert((await me.downloads("Download it as a spreadsheet")).bytes.length > 0);
  await me.follows("Open it to read or print");
  await me.reads("CON-0295");
  await me.inspects("list-to-print");
  await me.goesBack();
  await me.field("Leave out FIN-10").check();
  await me.fills({ "Single records to leave out": "CON-0295" });
  await me.presses("Approve the list…");
  await me.sees(/^Approve the list DL-/, "list-approve");
  await me.reads("The series FIN-10 is left out.");
  await me.presses("Approve the list");
  await me.reads("3 records approved.", "2 records left out.");
  await me.follows("Back to the queue");
  assert.deepEqual(await queue(me), ["CON-0295", "INV-0135"]);
}
