// A compliance author imports a schedule, edits the draft, tries it and downloads it.

import assert from "node:assert/strict";

const SCHEDULE = `Series,Title,Retention
FIN-10,Invoices,"Retain 10 years, then destroy"
LEG-10,Contracts,"AC+10, destroy"
GOV-5,Board minutes,"Permanent"
`;
const FOR_MINUTES = `
@id("old-minutes")
permit (principal, action == Action::"dispose", resource)
when { resource.class == "minutes" };
`;

export async function author(me) {
  for (const job of [editsRules, imports, editsARow, downloadsAndDiscards]) await job(me);
}

async function editsRules(me) {
  await me.sees("Your policy draft", "draft");
  await me.presses("See what it would newly destroy");
  await me.reads("The draft would destroy no record that is kept now.");
  await me.follows("Back to the draft");
  await me.follows("paperwork.cedar");
  const rules = await me.field("Text").inputValue();
  const saves = (text) => me.fills({ Text: text }).then(() => me.presses("Save and check"));

  const broken = rules + FOR_MINUTES.replace("resource.class", "resource.klass");
  await saves(broken);
  await me.sees("paperwork.cedar", "rules-with-an-error");
  assert.match(await me.main.getByRole("alert").getByRole("mark").innerText(), /resource\.klass/);
  assert.equal(await me.field("Text").inputValue(), broken);

  await saves(rules.replace("<= 1000000", "<= 5000000") + FOR_MINUTES);
  await me.reads("Saved. The draft has no errors.");
  await me.follows("Back to the draft");
  await me.presses("Run the tests");
  await me.sees("Tests of the draft", "tests");
  await me.reads("2 passed, and 1 failed.");
  assert.match(await me.text(me.row("A large contract needs Legal")), /^\s*Failed/);

  await me.follows("Back to the draft");
  await me.follows("paperwork.cedar");
  await saves(rules + FOR_MINUTES);
  await me.follows("Back to the draft");
  await me.presses("Run the tests");
  await me.reads("3 passed, and 0 failed.");
  await me.follows("Back to the draft");
  await me.presses("See what it would newly destroy");
  await me.sees("What the draft would change", "comparison");
  await me.reads(/\d\d records would be newly destroyed/);
  await me.follows(await me.row("To be destroyed").first().getByRole("link").innerText());
  await me.reads("Kept.", "Class minutes");
}

async function imports(me) {
  await me.follows("Policy draft");
  await me.follows("Import a schedule");
  await me.sees("Import a schedule", "import-file");
  await me.field("File").setInputFiles({ name: "published.csv", mimeType: "text/csv", buffer: Buffer.from(SCHEDULE) });
  await me.presses("Continue");
  await me.sees("What is in each column?", "import-columns");
  await me.field("What Series has").selectOption({ label: "The series’ id" });
  await me.field("What Title has").selectOption({ label: "Its title" });
  await me.field("What Retention has").selectOption({ label: "How long it is kept, in words" });
  await me.presses("Read the schedule");
  await me.sees("How the schedule was read", "import-phrases");
  await me.reads(/\b1 still to settle/);
  await me.fills({ "Meaning of AC": "closed" });
  await me.presses("Read it again");
  await me.reads(/\b0 still to settle/);
  await me.presses("Put it into the draft");
  await me.sees("The schedule is in your draft", "imported");
  await me.follows("Check the rows");
  await me.sees("The draft’s schedule", "schedule");
  assert.match(await me.text(me.row("LEG-10")), /Kept for 10 years after the event .closed./);
}

async function editsARow(me) {
  await me.follows("FIN-10");
  await me.sees("Series FIN-10", "row");
  await me.fills({ "Kept for": "6 years" });
  await me.presses("Save the row");
  await me.reads("Saved. Kept for 6 years");
  await me.follows("Back to the schedule");
  await me.fills({ "Words to look for": "invoices" });
  await me.presses("Filter");
  await me.reads("Kept for 6 years");
  await me.cannotRead("LEG-10");
}

async function downloadsAndDiscards(me) {
  await me.follows("Policy draft");
  await me.reads("5 rules, 3 schedule rows and 3 tests");
  const { name, bytes } = await me.downloads("Download the bundle");
  assert(name.endsWith(".zip") && bytes.includes("schedule.csv") && bytes.includes("paperwork.cedar"));
  await me.presses("Discard the draft…");
  await me.sees("Discard your draft?", "discard");
  await me.presses("Discard the draft");
  await me.follows("Start a new draft");
  // It starts from the policy in force, so none of the above was deployed.
  await me.reads("4 rules, 0 schedule rows and 3 tests");
}
