// A record goes only if it is due and free of holds, a `permit` matches it, and no `forbid` does.
// Put your own classes here: records of any other class are kept.

@id("routine-paperwork")
@reason("Routine paperwork goes when its retention ends")
permit (principal, action == Action::"dispose", resource)
when { ["invoice", "receipt", "contract"].contains(resource.class) };

@id("large-contracts")
@approval("legal")
@reason("Contracts over one million, or of unknown amount, need Legal's sign-off")
forbid (principal, action == Action::"dispose", resource)
when { resource.class == "contract" }
unless { resource.attrs has amount && resource.attrs.amount.lessThanOrEqual(decimal("1000000.0")) };
