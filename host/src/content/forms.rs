//! The forms in which applications store a key that is not the file's plain name.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use unicode_normalization::UnicodeNormalization;

use super::{ContentStore, Presence, is_plain};
use crate::base::Result;

/// Of a URL or an absolute path, only so many endings are tried.
const MOST_ENDINGS: usize = 6;

/// For each of `keys`, which have no content, the key under which the store has what was probably meant.
pub async fn meant_by(store: &dyn ContentStore, keys: &[&str]) -> Result<Vec<Option<String>>> {
    let location = store.location();
    let forms =
        Vec::from_iter(keys.iter().map(|key| [plain_forms(key, &location), other_forms(key)].concat()));
    let mut found =
        store.look(&Vec::from_iter(forms.iter().flatten().map(String::as_str))).await?.into_iter();
    let first_there = |forms: Vec<String>| {
        let looked = Vec::from_iter(forms.into_iter().zip(found.by_ref()));
        looked.into_iter().find(|(_, presence)| matches!(presence, Presence::There(_))).map(|(form, _)| form)
    };
    Ok(forms.into_iter().map(first_there).collect())
}

pub fn is_a_url(key: &str) -> bool {
    key.contains("://") || key.starts_with("//")
}

/// How a key begins that says where `location` is, or that is a URL or an absolute path.
pub fn rooted_starts(location: &str) -> Vec<String> {
    let own = location.split('/').filter(|step| !step.is_empty()).map(|step| format!("{step}/"));
    ["/", "./", "../", "~/", "\\", "http:/", "https:/", "file:/"]
        .map(String::from)
        .into_iter()
        .chain(own)
        .collect()
}

/// The forms of a plain key that have none of the [`rooted_starts`].
pub fn other_forms(key: &str) -> Vec<String> {
    const KEPT: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
    let encoded = utf8_percent_encode(key, KEPT).to_string();
    let forms = [encoded, key.replace(' ', "%20"), key.replace(' ', "+"), key.replace('/', "\\")];
    let normalised = (!key.is_ascii()).then(|| [key.nfc().collect(), key.nfd().collect()]);
    forms.into_iter().chain(normalised.into_iter().flatten()).filter(|form| form != key).collect()
}

/// The plain keys that `key` could stand for. The likeliest comes first.
pub fn plain_forms(key: &str, location: &str) -> Vec<String> {
    let mut forms = vec![key.trim().to_owned()];
    let mut vary = |change: &dyn Fn(&str) -> Vec<String>| {
        for form in Vec::from_iter(forms.iter().flat_map(|form| change(form))) {
            if !forms.contains(&form) {
                forms.push(form);
            }
        }
    };
    vary(&|form| Vec::from_iter(form.split(['?', '#']).next().map(String::from)));
    vary(&|form| {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        vec![decoded(form), decoded(&form.replace('+', " "))]
    });
    vary(&|form| endings(&form.replace('\\', "/"), location));
    vary(&|form| vec![form.nfc().collect(), form.nfd().collect(), form.to_lowercase()]);
    forms.retain(|form| form != key && is_plain(form));
    forms
}

/// `path` without empty steps, and without a start that says where the location is.
fn endings(path: &str, location: &str) -> Vec<String> {
    let steps = Vec::from_iter(path.split('/').filter(|step| !["", "."].contains(step)));
    let is_rooted =
        path.starts_with(['/', '.', '~']) || steps.first().is_some_and(|first| first.ends_with(':'));
    let follows_the_location = |start: usize| location.split('/').any(|own| own == steps[start - 1]);
    let starts = (1..steps.len()).filter(|start| is_rooted || follows_the_location(*start));
    let starts = Vec::from_iter(starts.rev().take(MOST_ENDINGS).chain([0]));
    starts.into_iter().rev().map(|start| steps[start..].join("/")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_in_another_form_leads_to_the_plain_one() {
        for key in [
            "https://cdn.example.com/dms/2020/b%20c.pdf?size=2",
            "s3://records/dms/2020/b+c.pdf",
            "records/dms/2020/b c.pdf",
            "dms/2020/b c.pdf",
            "C:\\Uploads\\2020\\b c.pdf",
            "./2020//b c.pdf ",
            "2020/B C.PDF",
        ] {
            assert!(plain_forms(key, "s3://records/dms/").contains(&"2020/b c.pdf".to_owned()), "{key}");
        }
    }

    #[test]
    fn a_plain_key_is_not_taken_for_a_file_of_the_same_name_elsewhere() {
        assert_eq!(plain_forms("2020/report.pdf", "s3://records/dms/"), [""; 0]);
    }
}
