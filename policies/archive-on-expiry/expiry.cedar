@id("closed-tickets")
@reason("A closed ticket moves to the archive after a year")
permit (principal, action == Action::"dispose", resource)
when { resource.collection == "tickets" && resource.action == "transfer" };

@id("security-tickets")
@reason("Security tickets stay at hand")
forbid (principal, action == Action::"dispose", resource)
when { resource.class == "security" };
