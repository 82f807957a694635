// Every role's jobs in the console, in Chromium: node jobs.mjs LINK [SCREENSHOT_FOLDER]
//
// LINK is what a fresh `dispono demo --serve` printed. The jobs change its records, and each builds on those before.

import { auditor } from "./auditor.mjs";
import { author } from "./author.mjs";
import { counsel } from "./counsel.mjs";
import { manager } from "./manager.mjs";
import { reviewer } from "./reviewer.mjs";
import { Visitor } from "./visitor.mjs";

const [link, screenshots] = process.argv.slice(2);
const visitor = await Visitor.arrive(link, screenshots);
try {
  await visitor.sees("Choose a role to try", "roles");
  for (const [role, jobs] of [
    ["records manager", manager],
    ["reviewer", reviewer],
    ["counsel", counsel],
    ["compliance author", author],
    ["auditor", auditor],
  ]) {
    await visitor.becomes(role);
    await jobs(visitor);
    console.log(`The ${role} is done.`);
  }
  await visitor.page.context().clearCookies();
  await visitor.goesTo("/log");
  await visitor.sees("Sign in", "signed-out");
} catch (error) {
  visitor.faults.push(`${error.stack}\n\nThe page says:\n${await visitor.page.locator("body").innerText()}`);
} finally {
  await visitor.leaves();
}
console.log(`${visitor.inspected.size} pages were inspected.`);
for (const fault of visitor.faults) console.error(fault);
process.exitCode = visitor.faults.length ? 1 : 0;
