@id("routine-paperwork")
@reason("Routine paperwork goes when its retention ends")
permit (principal, action == Action::"dispose", resource)
when { ["invoice", "contract", "email"].contains(resource.class) };

@id("large-contracts")
@approval("legal")
@reason("Contracts over one million need Legal's sign-off")
forbid (principal, action == Action::"dispose", resource)
when { resource.class == "contract" }
unless { resource.attrs has amount && resource.attrs.amount <= 1000000 };

@id("shipping-dispute")
@hold("shipping-dispute")
@reason("Mail with the shipping supplier is evidence in a dispute")
forbid (principal, action == Action::"dispose", resource)
when {
    resource.class == "email" &&
    resource.attrs has counterparty &&
    resource.attrs.counterparty == "shipping-supplier"
};

@id("profiles")
permit (principal, action == Action::"dispose", resource)
when { resource.collection == "profiles" };
