// `dispono policy build` wraps a guest in this. Without it, an answer of the wrong shape would pass
// for an empty one, which abstains.

import "./clock.js";
import { decider as guest } from "GUEST";

function expect(holds, what) {
  if (!holds) throw new TypeError(`its answer is malformed: ${what}`);
}

function check(rulings) {
  expect(Array.isArray(rulings), "it must be an array of rulings");
  for (const ruling of rulings) {
    expect(typeof ruling?.rule === "string", "a ruling needs a `rule`, which is a string");
    expect(typeof (ruling.reason ?? "") === "string", "a `reason` is a string");
    const { tag, val } = ruling.verdict ?? {};
    const takesAName = tag === "hold" || tag === "require-approval";
    expect(
      takesAName || tag === "dispose" || tag === "retain",
      "a `verdict` has the `tag` `dispose`, `retain`, `hold` or `require-approval`",
    );
    expect(!takesAName || typeof val === "string", `\`${tag}\` needs a \`val\`, which is a string`);
  }
  return rulings;
}

export const decider = {
  decide(subject, now) {
    try {
      return check(guest.decide(subject, now));
    } catch (cause) {
      // This keeps the record, and is logged. Anything but a string would be lost.
      throw String(cause?.payload ?? cause);
    }
  },
};
