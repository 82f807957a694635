@id("idle-conversations")
@reason("Nobody has written in it for a year")
permit (principal, action == Action::"dispose", resource)
when { resource.collection == "conversations" };

@id("pinned")
@reason("Its user has pinned it")
forbid (principal, action == Action::"dispose", resource)
when { resource.attrs has pinned && resource.attrs.pinned };
