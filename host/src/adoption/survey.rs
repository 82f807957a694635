//! What a collection holds today, counted by the server.

use bson::{Bson, Document, doc};
use futures_util::TryStreamExt;
use mongodb::Database;

use crate::audit::ttl::settings::TtlSetting;
use crate::record::field;
use crate::store::StoreResult;

const HOUR_SECONDS: u64 = 3600;

pub struct Survey {
    /// The most documents that are to expire within one hour.
    pub busiest_hour: u64,
    /// Those that expired over an hour ago.
    pub overdue: u64,
    pub text_dates: u64,
    /// Those whose date is a number, or of another type that is not read.
    pub other_dates: u64,
    pub hold_fields: Vec<String>,
    pub with_holds: u64,
}

impl Survey {
    pub async fn of(
        database: &Database,
        setting: &TtlSetting,
        seconds: u64,
        hold_fields: &[String],
    ) -> StoreResult<Self> {
        let (rows, path) = (database.collection::<Document>(&setting.collection), &setting.field);
        let covered = |test: Document| doc! { "$and": [setting.partial_filter.clone().unwrap_or_default(), { path: test }] };
        let long_ago = bson::DateTime::now().timestamp_millis() - 1000 * (seconds + HOUR_SECONDS) as i64;
        let long_ago = bson::DateTime::from_millis(long_ago);
        let earliest = doc! { "$convert": { "input": { "$min": format!("${path}") }, "to": "date", "onError": Bson::Null } };
        let by_hour = [
            doc! { "$match": covered(doc! { "$gt": long_ago }) },
            doc! { "$group": { "_id": { "$dateTrunc": { "date": earliest, "unit": "hour" } }, "n": { "$sum": 1 } } },
            doc! { "$group": { "_id": Bson::Null, "most": { "$max": "$n" }, "all": { "$sum": "$n" } } },
        ];
        let hours = rows.aggregate(by_hour).allow_disk_use(true).await?.try_next().await?.unwrap_or_default();
        let count = |name| hours.get(name).and_then(field::whole).unwrap_or(0) as u64;
        // Under a short lifetime, all that is stored is only a part of an hour's traffic.
        let extrapolated =
            if (1..HOUR_SECONDS).contains(&seconds) { count("all") * HOUR_SECONDS / seconds } else { 0 };

        let mut hold_fields = hold_fields.to_vec();
        if hold_fields.is_empty() {
            // `lifecycle` may be text here, which would make every document unreadable.
            let is_used = rows
                .find_one(doc! { "lifecycle.holds": { "$exists": true } })
                .projection(doc! { "_id": 1 })
                .await?
                .is_some();
            hold_fields
                .extend(["holds"].into_iter().chain(is_used.then_some("lifecycle.holds")).map(String::from));
        }
        let any_hold = Vec::from_iter(hold_fields.iter().map(|path| doc! { path: { "$exists": true } }));
        let otherwise = without_tests_of(path, &setting.partial_filter.clone().unwrap_or_default());
        let undated = |test: Document| doc! { "$and": [&otherwise, { path: test }] };
        let unread = doc! { "$exists": true, "$not": { "$type": ["date", "string", "null", "array"] } };
        Ok(Self {
            busiest_hour: count("most").max(extrapolated),
            overdue: rows.count_documents(covered(doc! { "$lte": long_ago })).await?,
            text_dates: rows.count_documents(undated(doc! { "$type": "string" })).await?,
            other_dates: rows.count_documents(undated(unread)).await?,
            with_holds: rows.count_documents(doc! { "$or": any_hold }).await?,
            hold_fields,
        })
    }
}

/// A test of the date would leave out just those documents whose value is no date.
fn without_tests_of(date: &str, filter: &Document) -> Document {
    let part = |(path, test): (&String, &Bson)| match test {
        _ if path == date => None,
        Bson::Array(parts) if path == "$and" => {
            let parts = parts.iter().filter_map(Bson::as_document).map(|part| without_tests_of(date, part));
            Some((path.clone(), parts.collect()))
        }
        _ => Some((path.clone(), test.clone())),
    };
    filter.iter().filter_map(part).collect()
}

pub async fn has_transactions(database: &Database) -> StoreResult<bool> {
    let hello = database.run_command(doc! { "hello": 1 }).await?;
    Ok(hello.contains_key("setName") || hello.get_str("msg").is_ok_and(|it| it == "isdbgrid"))
}
