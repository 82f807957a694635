// Routine paperwork goes, and large contracts need Legal's sign-off.
//
// A policy has no clock: `Date.now()` and `new Date()` throw, so use `now`.
// An exception, or an answer of another shape, keeps the record and is logged.
// Whole numbers, decimals and times arrive as BigInt.

// Decimals come in ten-thousandths.
const ONE_MILLION = 1_000_000n * 10_000n;

// `now` is in milliseconds since 1970. No rulings abstain.
function decide(record, now) {
  const rulings = [];
  if (["invoice", "receipt", "contract"].includes(record.class)) {
    rulings.push({
      rule: "routine-paperwork",
      verdict: { tag: "dispose" },
      reason: "Routine paperwork goes when its retention ends",
    });
  }
  if (record.class === "contract" && !isSmall(record)) {
    rulings.push({
      rule: "large-contracts",
      verdict: { tag: "require-approval", val: "legal" },
      reason: "Contracts over one million, or of unknown amount, need Legal's sign-off",
    });
  }
  return rulings;
}

function isSmall(contract) {
  const amount = contract.attrs.find((attribute) => attribute.name === "amount")?.value;
  if (amount === undefined) return false;
  if (amount.tag !== "decimal") throw new TypeError("`amount` must be declared as a decimal");
  return amount.val <= ONE_MILLION;
}

export const decider = { decide };
