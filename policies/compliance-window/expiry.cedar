@id("decided-applications")
@reason("An application is kept for 180 days after its decision")
permit (principal, action == Action::"dispose", resource)
when { resource.collection == "applications" };

@id("complaints")
@approval("legal")
@reason("The applicant has complained")
forbid (principal, action == Action::"dispose", resource)
when { resource.attrs has complaint && resource.attrs.complaint };
