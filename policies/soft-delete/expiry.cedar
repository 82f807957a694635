@id("emptied-bin")
@reason("It has been in the bin for 30 days")
permit (principal, action == Action::"dispose", resource)
when { resource.collection == "notes" };
