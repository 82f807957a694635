@id("room-period")
@reason("Its room's period is over")
permit (principal, action == Action::"dispose", resource)
when { resource.collection == "rocketchat_message" };

@id("pinned")
@reason("It is pinned")
forbid (principal, action == Action::"dispose", resource)
when { resource.attrs has pinned && resource.attrs.pinned };

@id("discussion")
@reason("It leads to a discussion")
forbid (principal, action == Action::"dispose", resource)
when { resource.attrs has discussion };

@id("room-keeps-all")
@reason("Its room has pruning turned off")
forbid (principal, action == Action::"dispose", resource)
when { resource.attrs has room_prunes && !resource.attrs.room_prunes };

// Rocket.Chat deletes no message in such a room either.
@id("room-override")
@reason("Its room overrides the workspace's period, and sets none for messages")
forbid (principal, action == Action::"dispose", resource)
when { resource.attrs has room_overrides && resource.attrs.room_overrides }
unless {
    resource.attrs has room_prunes && resource.attrs has room_days &&
    !(resource.attrs has room_prunes_only_files && resource.attrs.room_prunes_only_files)
};
