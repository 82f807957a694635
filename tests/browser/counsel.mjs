// Counsel places holds, having seen what they would cover, and releases them.

import assert from "node:assert/strict";

import { HOSTILE } from "./visitor.mjs";

export async function counsel(me) {
  for (const job of [holdsWhatIsNamed, holdsByACondition, releases]) await job(me);
}

async function holdsWhatIsNamed(me) {
  await me.sees("Holds", "holds");
  await me.cannotRead("resource.");
  await me.follows("Place a hold");
  await me.sees("Place a hold", "hold-form");
  await me.fills({ Name: "case-201", Reason: HOSTILE, Records: "CON-0337\nPAT-0004" });
  await me.presses("See what it would cover");
  await me.sees("Place the hold case-201?", "hold-preview");
  await me.reads(/\b2 covered/, /\b1 marked for destruction/);
  await me.presses("Place the hold");
  await me.sees("The hold case-201 is in force", "hold-placed");
  await me.reads("It restored 1 marked record.");
  await me.finds("CON-0337");
  await me.reads("On hold.", "case-201");

  await me.follows("Holds");
  await me.follows("case-201");
  await me.follows("Add to it…");
  await me.fills({ Reason: "The whole file", Dossiers: "D-01" });
  await me.presses("See what it would cover");
  await me.presses("Place the hold");
  await me.finds("INV-0027");
  await me.reads("On hold.", "case-201");
  await me.inspects("record-held");
}

async function holdsByACondition(me) {
  const line = (number) => me.main.getByRole("group", { name: `Line ${number}` });
  const clauses = [
    ["Class", "is", "contract"],
    ["Amount", "is at least, or on or after", "1100000"],
  ];
  await me.follows("Holds");
  await me.follows("Place a hold");
  await me.fills({ Name: "case-202", Reason: "An inquiry into large contracts" });
  await me.presses("See what it would cover");
  await me.reads("Name some records, or give a condition.");
  for (const [at, [field, test, value]] of clauses.entries()) {
    await me.field("Field", line(at + 1)).selectOption({ label: field });
    await me.field("Test", line(at + 1)).selectOption({ label: test });
    await me.field("Value", line(at + 1)).fill(value);
  }
  await me.presses("See what it would cover");
  await me.presses("Go back");
  assert.equal(await me.field("Reason").inputValue(), "An inquiry into large contracts");
  assert.equal(await me.field("Test", line(2)).inputValue(), "at_least");
  assert.equal(await me.field("Value", line(2)).inputValue(), "1100000");
  await me.presses("See what it would cover");
  await me.reads(/\b6 covered/);
  await me.cannotRead("resource.");
  await me.presses("Place the hold");
  await me.finds("CON-0331");
  await me.reads("On hold.", "case-202");
  await me.finds("CON-0295");
  await me.cannotRead("case-202");
}

async function releases(me) {
  await me.follows("Holds");
  await me.follows("case-201");
  await me.sees("Hold case-201", "hold");
  await me.reads(HOSTILE, "The dossier D-01");
  await me.presses("See what it covers");
  await me.unfolds("See some of the records");
  await me.sees("What the hold case-201 covers", "hold-coverage");
  await me.goesBack();
  await me.presses("Release…");
  await me.sees("Release the hold case-201?", "hold-release");
  await me.fills({ Reason: "The case is settled" });
  await me.presses("Release");
  await me.reads("Either release the whole hold, or name what to take out of it.");
  await me.field("Release the whole hold").check();
  await me.presses("Release");
  await me.sees("Released", "hold-released");
  await me.follows("Back to the holds");
  await me.cannotRead("case-201");
  await me.follows("History, with released holds");
  await me.sees("History of holds", "hold-history");
  assert.match(await me.text(me.row("The case is settled")), /case-201 Released by Demo counsel/);
  await me.finds("INV-0027");
  await me.reads("Kept. Not due until");
}
