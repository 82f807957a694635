@id("personnel-records")
@reason("It may go when its schedule says so")
permit (principal, action == Action::"dispose", resource)
when { ["personnel-file", "application", "injury-report"].contains(resource.class) };

@id("open-claims")
@hold("employment-claim")
@reason("A claim has been filed, and is not settled")
forbid (principal, action == Action::"dispose", resource)
when { resource.events has claim_filed }
unless { resource.events has claim_settled && resource.events.claim_settled >= resource.events.claim_filed };
