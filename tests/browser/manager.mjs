// A records manager watches the job, looks after single records and erasure requests, and gets certificates.

import assert from "node:assert/strict";

import { HOSTILE } from "./visitor.mjs";

const PERSON = "customer-5120@example.com";

export async function manager(me) {
  for (const job of [watches, findsRecords, restores, recordsAnEvent, erases, getsCertificates]) await job(me);
}

async function watches(me) {
  await me.sees("Overview", "overview");
  await me.reads("something needs a person", "3 records kept for an error", "8 records waiting for approval");
  await me.reads(/Coming due( \w+ \d{4} \d+){12}/);
  await me.follows("See all, and why they are kept");
  await me.sees("Overdue records", "overdue");
  assert.match(await me.text(me.row("tax-audit").first()), /14 On hold/);
  await me.follows("Reviews");
  await me.sees("Reviews", "reviews-of-others");
  assert.equal(await me.button("Approve…").count(), 0);
}

async function findsRecords(me) {
  await me.follows("Records");
  await me.sees("Find a record", "find");
  const examples = (await me.text()).match(/[A-Z]{3}-\d{4}/g);
  assert.equal(examples.length, 3);
  for (const example of examples) {
    await me.fills({ "Registration number or id": example });
    await me.presses("Find");
    await me.sees(`Record ${example}`);
    await me.follows("Find another record");
  }
  await me.finds("PAT-0004");
  await me.sees("Record PAT-0004", "record-kept");
  await me.reads("Kept.", "The patient is not yet 25");
  await me.unfolds("How this was decided");
  await me.reads("So it has been due since");
  await me.finds("INV-0000");
  await me.sees("Record INV-0000", "record-destroyed");
  await me.reads(/It was destroyed on \d+ \w+ \d{4}/, "Marked for destruction");
  await me.finds("<b>nothing</b>");
  await me.sees("Find a record", "record-not-found");
  await me.reads("No record has", "<b>nothing</b>");
}

async function restores(me) {
  await me.follows("About to go");
  await me.sees("About to go", "going");
  await me.follows("CON-0343");
  await me.sees("Record CON-0343", "record-marked");
  await me.reads("It is marked, and will be destroyed from");
  await me.presses("Restore…");
  await me.sees("Restore CON-0343?", "restore");
  await me.fills({ Reason: HOSTILE });
  await me.presses("Restore the record");
  await me.sees("Restored", "restored");
  await me.follows("Back to the record");
  await me.reads("Awaits approval.", HOSTILE);
}

async function recordsAnEvent(me) {
  await me.finds("INV-0006");
  await me.presses("Record an event…");
  await me.sees("Record an event for INV-0006", "event");
  await me.field("What happened").selectOption("closed");
  await me.fills({ When: "2020-03-04" });
  await me.presses("Record the event");
  await me.sees("Event recorded", "event-recorded");
  await me.follows("Back to the record");
  await me.reads("“closed” on 4 March 2020");
}

async function erases(me) {
  await me.follows("Erasure");
  await me.sees("Erasure requests", "erasures");
  await me.fills({ "The person": "nobody@example.com", Reference: "Ticket 89" });
  await me.presses("See what would be erased");
  await me.sees("No record matches", "erasure-no-match");
  await me.presses("Go back");
  await me.fills({ "The person": PERSON });
  await me.presses("See what would be erased");
  await me.sees("Open this erasure request?", "erasure-preview");
  assert.match(await me.text(me.row("profiles")), /1 To be destroyed/);
  await me.presses("Open the request");
  await me.sees("The request is open");
  await me.follows("Follow the request");
  await me.sees("Erasure request “Ticket 89”", "erasure");
  await me.reads("State Open", PERSON, "Demo manager");
  await me.follows("Open the page for the person");
  await me.inspects("erasure-letter");
  await me.goesBack();
  await me.presses("Cancel the request…");
  await me.sees("Cancel this erasure request?", "erasure-cancel");
  await me.fills({ Reason: "They withdrew it" });
  await me.presses("Cancel the request");
  await me.sees("The request is cancelled");
  await me.follows("Back to the requests");
  await me.cannotRead("Ticket 89");
  await me.follows("Show the ended ones too");
  await me.inspects("erasures-ended");
  await me.reads("Ticket 89 Cancelled", "Ticket 88 Done");
}

async function getsCertificates(me) {
  await me.follows("Certificates");
  await me.sees("Certificates and proofs", "certificates");
  await me.fills({ "Destroyed from": "2020-01-01", "Your own number": "RM-17" });
  await me.presses("Make the certificate");
  await me.sees("Certificate RM-17", "certificate");
  await me.reads(/the destruction of 2\d\d records/);
  const annex = await me.downloads("Download the annex");
  assert(annex.name.endsWith(".xlsx") && annex.bytes.includes("xl/workbook.xml"));
  assert((await me.downloads("Download the proof")).bytes.includes("65f1c0de0000000000000000"));
  await me.follows("Open it to print");
  await me.reads("RM-17");
  await me.inspects("certificate-to-print");
  await me.goesBack();
}
