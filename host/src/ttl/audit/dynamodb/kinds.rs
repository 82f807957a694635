//! What can be wrong on DynamoDB, and what to do about it.

use crate::ttl::audit::findings::Kind;

pub const TTL_OFF: Kind = Kind {
    name: "ttl_off",
    reason: "TTL is switched off, so nothing expires",
    remedy: "audit the attribute with `--attribute NAME`, save what is held, then run `aws dynamodb update-time-to-live`",
};
pub const OTHER_ATTRIBUTE: Kind = Kind {
    name: "other_attribute",
    reason: "The table's TTL reads another attribute, so this one expires nothing",
    remedy: "audit the table's own by leaving out `--attribute`. To change it, switch TTL off and then on again",
};
pub const MISSING: Kind = Kind {
    name: "missing_value",
    reason: "The attribute is missing, so they never expire",
    remedy: "unless they are meant to stay, give them a Number of seconds since 1970",
};
pub const NULL: Kind = Kind {
    name: "null_value",
    reason: "The attribute is null, so they never expire",
    remedy: MISSING.remedy,
};
pub const TEXT: Kind = Kind {
    name: "text_value",
    reason: "The attribute is a String, not a Number, so they never expire",
    remedy: "correct what writes them, and store a Number of seconds since 1970. Those that are past then go, held or not",
};
pub const WRONG_TYPE: Kind = Kind {
    name: "wrong_type",
    reason: "The attribute is not a Number, so they never expire",
    remedy: TEXT.remedy,
};
pub const MILLISECONDS: Kind = Kind {
    name: "milliseconds",
    reason: "The value is in milliseconds or a finer unit. Read as seconds, it is over 30,000 years away",
    remedy: TEXT.remedy,
};
pub const ZERO: Kind = Kind {
    name: "zero_value",
    reason: "The value is 0. By AWS's five-year rule they never expire, but do not count on that",
    remedy: "remove the attribute from those that are to stay, and give the rest a real time",
};
pub const TOO_OLD: Kind = Kind {
    name: "too_old",
    reason: "The value is over five years past. By AWS's rule they never expire, but do not count on that",
    remedy: "store a time since 1970, not a lifetime. If the times are right, delete the items yourself",
};
pub const OVERDUE: Kind = Kind {
    name: "overdue",
    reason: "They expired more than seven days ago, and are still there",
    remedy: "filter on expiry when reading, and delete them yourself if a deadline applies",
};
pub const HELD: Kind = Kind {
    name: "held",
    reason: "They are under a hold, and TTL can delete them all the same",
    remedy: "remove the attribute from them now, and in the same write that places any new hold",
};
