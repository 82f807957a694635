"""Routine paperwork goes, and large contracts need Legal's sign-off.

A policy has no clock, files or output: `datetime.now` and `print` raise an error.
An exception keeps the record, and is logged.
Import what you need at the top of the file, where it is built into the component.
"""

from wit_world import exports
from wit_world.exports.decider import (
    Facts,
    Ruling,
    Value_Decimal,
    Verdict_Dispose,
    Verdict_RequireApproval,
)

# Decimals come in ten-thousandths.
ONE_MILLION = 1_000_000 * 10_000


def decide(record: Facts, now: int) -> list[Ruling]:
    """`now` is in milliseconds since 1970. No rulings abstain."""
    rulings = []
    if record.class_ in ("invoice", "receipt", "contract"):
        reason = "Routine paperwork goes when its retention ends"
        rulings.append(Ruling("routine-paperwork", Verdict_Dispose(), reason))
    if record.class_ == "contract" and not is_small(record):
        reason = (
            "Contracts over one million, or of unknown amount, need Legal's sign-off"
        )
        rulings.append(
            Ruling("large-contracts", Verdict_RequireApproval("legal"), reason)
        )
    return rulings


def is_small(contract: Facts) -> bool:
    match {attribute.name: attribute.value for attribute in contract.attrs}.get(
        "amount"
    ):
        case None:
            return False
        case Value_Decimal(amount):
            return amount <= ONE_MILLION
        case _:
            raise TypeError("`amount` must be declared as a decimal")


class Decider(exports.Decider):
    def decide(self, subject: Facts, now: int) -> list[Ruling]:
        return decide(subject, now)
