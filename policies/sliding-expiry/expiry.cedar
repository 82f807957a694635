@id("idle-sessions")
@reason("The session has been idle for 30 minutes")
permit (principal, action == Action::"dispose", resource)
when { resource.collection == "sessions" };
