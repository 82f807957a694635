//! What can be wrong on MongoDB, and what to do about it.

use crate::ttl::audit::findings::Kind;

pub const MISSING: Kind = Kind {
    name: "missing_value",
    reason: "The field is missing, so they never expire",
    remedy: "give them a date, and require one with a validator. If they are meant to stay, leave them out with a partial index",
};
pub const NULL: Kind =
    Kind { name: "null_value", reason: "The field is null, so they never expire", remedy: MISSING.remedy };
pub const TEXT: Kind = Kind {
    name: "text_value",
    reason: "The field is text, not a date, so they never expire",
    remedy: "correct what writes them, and convert them with `$toDate`. Those that are past then go at once, held or not",
};
pub const WRONG_TYPE: Kind = Kind {
    name: "wrong_type",
    reason: "The field is neither a date nor a list with one, so they never expire",
    remedy: "correct what writes them, and store a date. Those that are past then go at once, held or not",
};
pub const TOO_OLD: Kind = Kind {
    name: "too_old",
    reason: "The `_id` is before 1970, which a clustered collection never expires",
    remedy: "delete them yourself, or insert them again under the right date",
};
pub const OVERDUE: Kind = Kind {
    name: "overdue",
    reason: "They expired more than five of the monitor's cycles ago, and are still there",
    remedy: "see in `serverStatus().metrics.ttl` whether the monitor runs and keeps up, and filter on expiry when reading",
};
pub const HELD: Kind = Kind {
    name: "held",
    reason: "They are under a hold, and TTL will delete them all the same",
    remedy: "take their date away or copy them elsewhere now, then replace the TTL with `dispono ttl adopt`",
};
pub const SPIKE: Kind = Kind {
    name: "spike",
    reason: "They expire together, at ten or more times the rate before and after",
    remedy: "check that their dates are meant, then spread them out, or delete them in batches at a quiet time",
};
pub const NAN: Kind = Kind {
    name: "nan_setting",
    reason: "`expireAfterSeconds` is NaN, or the 2147483647 that MongoDB lists for it. Nothing expires, but early 5.0 and 6.0 servers read NaN as 0",
    remedy: "set the lifetime that was meant with `collMod`, or drop the index",
};
pub const UNUSABLE: Kind = Kind {
    name: "unusable_index",
    reason: "The index is compound, hashed or of another special type, so it expires nothing",
    remedy: "replace it with an ascending index on the date alone",
};
pub const ORPHANED_CHUNKS: Kind = Kind {
    name: "orphaned_chunks",
    reason: "It deletes only the rows of GridFS files, so their chunks stay for ever, with all of their bytes",
    remedy: "drop the index and delete files through GridFS. The chunks whose `files_id` names no file are left from it, or belong to an upload under way",
};
pub const MONITOR_OFF: Kind = Kind {
    name: "monitor_off",
    reason: "The TTL monitor is switched off, so nothing on this server expires",
    remedy: "save what is held, then set the parameter `ttlMonitorEnabled` to true, in the server's config too",
};
