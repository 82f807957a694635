// The policy hash does not cover a mapping, so this rule states its condition as well.
@id("temporary-orders")
@reason("The order was never confirmed")
permit (principal, action == Action::"dispose", resource)
when { resource.collection == "orders" && resource.attrs has state && resource.attrs.state == "TMP" };

@id("guest-accounts")
@reason("The guest never registered")
permit (principal, action == Action::"dispose", resource)
when { resource.collection == "accounts" };
