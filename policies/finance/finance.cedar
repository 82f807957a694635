@id("scheduled")
@reason("It may go when its schedule says so")
permit (principal, action == Action::"dispose", resource)
when { resource has schedule };

@id("large-amounts")
@approval("finance")
@reason("Invoices and contracts over 100,000, or of unknown amount, need Finance's sign-off")
forbid (principal, action == Action::"dispose", resource)
when { ["invoice", "contract"].contains(resource.class) }
unless { resource.attrs has amount && resource.attrs.amount.lessThanOrEqual(decimal("100000.0")) };

@id("disputes")
@hold("payment-dispute")
@reason("The payment is in dispute")
forbid (principal, action == Action::"dispose", resource)
when { resource.attrs has disputed && resource.attrs.disputed };
