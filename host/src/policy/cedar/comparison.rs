//! A comparison of text in a rule, and whether it would hold but for a spelling.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::Value as Json;

use crate::base::names::{caseless, singular};
use crate::policy::Vocabulary;
use crate::record::{AttributeType, Facts, Value};

/// Ids are left out: `ab1` and `AB1` are two records.
const TEXT_FACTS: [&str; 6] = ["class", "state", "action", "collection", "tenant", "schedule"];

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Fact {
    Own(&'static str),
    Attribute { name: String, is_logged: bool },
}

/// The text that one side of a comparison is made of.
#[derive(Default)]
pub struct Side {
    pub facts: Vec<Fact>,
    /// The literals, by their [`plain`] form.
    pub literals: HashMap<String, Vec<String>>,
}

pub enum Comparison {
    /// Some text of one side is also on the other.
    Any(Side, Side),
    /// All text of the second side is on the first.
    All(Side, Side),
    /// With the parts between the pattern's wildcards, as written and in their plain form.
    Like(Side, Vec<String>, Vec<String>),
}

/// A text in a comparison, and the fact that has it, unless it is a literal.
type Spelling<'a> = (Option<&'a Fact>, &'a str);

/// A form that texts share if they differ only in letter case, Unicode form, spaces, separators or a plural.
/// But `-1` is not `1`.
pub fn plain(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit()) && !text.ends_with('s') {
        return text.into();
    }
    let lower = caseless(text);
    if lower.contains(char::is_alphabetic) { singular(&lower).into() } else { lower.trim().to_owned().into() }
}

impl Fact {
    pub fn texts<'a>(&self, facts: &'a Facts) -> &'a [String] {
        let one = std::slice::from_ref;
        match self {
            Self::Own("class") => one(&facts.class),
            Self::Own("state") => one(&facts.state),
            Self::Own("action") => one(&facts.action),
            Self::Own("collection") => one(&facts.collection),
            Self::Own("tenant") => facts.tenant.as_slice(),
            Self::Own(_) => facts.schedule.as_slice(),
            Self::Attribute { name, .. } => match facts.attrs.get(name) {
                Some(Value::String(text)) => one(text),
                Some(Value::Strings(texts)) => texts,
                _ => &[],
            },
        }
    }

    fn at(access: &Json, vocabulary: &Vocabulary) -> Option<Self> {
        let (name, parent) = (access["attr"].as_str()?, &access["left"]);
        if parent["Var"] == "resource" {
            return TEXT_FACTS.into_iter().find(|it| *it == name).map(Self::Own);
        }
        let attribute = vocabulary.attributes.get(name).filter(|_| parent["."]["attr"] == "attrs")?;
        matches!(attribute.kind, AttributeType::String | AttributeType::Strings)
            .then(|| Self::Attribute { name: name.into(), is_logged: attribute.log })
    }

    fn name(&self) -> &str {
        match self {
            Self::Own(name) => name,
            Self::Attribute { name, .. } => name,
        }
    }
}

impl Side {
    fn add(&mut self, expression: &Json, vocabulary: &Vocabulary) {
        let Some((operator, operands)) = expression.as_object().and_then(|it| it.iter().next()) else {
            return;
        };
        let inner: Vec<&Json> = match (operator.as_str(), operands) {
            ("Value", Json::String(text)) => {
                return self.literals.entry(plain(text).into()).or_default().push(text.clone());
            }
            (".", _) if let Some(fact) = Fact::at(operands, vocabulary) => return self.facts.push(fact),
            (".", _) => vec![&operands["left"]],
            ("if-then-else", _) => vec![&operands["then"], &operands["else"]],
            ("Set", Json::Array(items)) => items.iter().collect(),
            ("Record", Json::Object(fields)) => fields.values().collect(),
            _ => return,
        };
        inner.into_iter().for_each(|inner| self.add(inner, vocabulary));
    }

    /// Its texts on one record, by their plain form.
    fn on<'a>(&'a self, facts: &'a Facts) -> HashMap<Cow<'a, str>, Vec<Spelling<'a>>> {
        let mut all = HashMap::<_, Vec<_>>::new();
        for (form, literals) in &self.literals {
            all.entry(Cow::from(form)).or_default().extend(literals.iter().map(|it| (None, it.as_str())));
        }
        for (fact, text) in self.values(facts) {
            all.entry(plain(text)).or_default().push((fact, text));
        }
        all
    }

    fn values<'a>(&'a self, facts: &'a Facts) -> impl Iterator<Item = Spelling<'a>> {
        self.facts
            .iter()
            .flat_map(|fact| fact.texts(facts).iter().map(move |text| (Some(fact), text.as_str())))
    }
}

impl Comparison {
    /// From an operator of Cedar's JSON form. `None` unless it compares some text of the record.
    pub fn of(operator: &str, operands: &Json, vocabulary: &Vocabulary) -> Option<Self> {
        let side = |name: &str| {
            let mut side = Side::default();
            side.add(&operands[name], vocabulary);
            side
        };
        let sides = || {
            let (left, right) = (side("left"), side("right"));
            (left.facts.len() + right.facts.len() > 0).then_some((left, right))
        };
        match operator {
            "containsAny" => sides().map(|(left, right)| Self::Any(left, right)),
            "contains" | "containsAll" => sides().map(|(left, right)| Self::All(left, right)),
            // Of two sets, the rule's own is the one to be found.
            "==" | "!=" => sides().map(|(left, right)| match left.literals.is_empty() {
                true => Self::All(left, right),
                false => Self::All(right, left),
            }),
            "like" => {
                let mut parts = vec![String::new()];
                for element in operands["pattern"].as_array()? {
                    match element["Literal"].as_str() {
                        Some(text) => parts.last_mut()?.push_str(text),
                        None => parts.push(String::new()),
                    }
                }
                let mut plain_parts: Vec<String> = parts.iter().map(|part| caseless(part)).collect();
                plain_parts[0] = plain_parts[0].trim_start().into();
                plain_parts.last_mut().into_iter().for_each(|last| last.truncate(last.trim_end().len()));
                Some(side("left"))
                    .filter(|it| !it.facts.is_empty())
                    .map(|it| Self::Like(it, parts, plain_parts))
            }
            _ => None,
        }
        .map(|comparison| comparison.for_any_branch(operands))
    }

    /// Only one branch of an `if` is compared, so the text of the other need not be found.
    fn for_any_branch(self, operands: &Json) -> Self {
        let branches = ["left", "right"].iter().any(|side| operands[side].get("if-then-else").is_some());
        match self {
            Self::All(left, right) if branches => Self::Any(left, right),
            other => other,
        }
    }

    /// How the spellings differ, in words for the log, if only they keep it from holding.
    pub fn near_miss(&self, facts: &Facts) -> Option<String> {
        let (left, right) = match self {
            Self::Like(side, parts, plain_parts) => {
                let is_near = |(_, text): &Spelling| {
                    !is_like(text, parts)
                        && (is_like(caseless(text).trim(), plain_parts)
                            || is_like(&caseless(text), plain_parts))
                };
                return side
                    .values(facts)
                    .find(is_near)
                    .map(|value| in_words((None, &parts.join("*")), value));
            }
            Self::Any(left, right) | Self::All(left, right) => (left.on(facts), right.on(facts)),
        };
        if matches!(self, Self::All(..)) && !right.keys().all(|form| left.contains_key(form)) {
            return None;
        }
        let differing = |(form, spellings): (&Cow<str>, &Vec<Spelling>)| {
            let others = left.get(form)?;
            let one = spellings.iter().find(|one| others.iter().all(|other| other.1 != one.1))?;
            Some(in_words(*one, *others.first()?))
        };
        // The least, so that the same record always gets the same words.
        right.iter().filter_map(differing).min()
    }
}

fn is_like(text: &str, parts: &[String]) -> bool {
    let [first, middle @ .., last] = parts else { return parts.iter().all(|whole| whole == text) };
    let between = text.strip_prefix(first.as_str()).and_then(|rest| rest.strip_suffix(last.as_str()));
    let after = |rest, part: &String| Some(str::split_once(rest, part.as_str())?.1);
    between.and_then(|rest| middle.iter().try_fold(rest, after)).is_some()
}

fn in_words(one: Spelling, other: Spelling) -> String {
    let is_private = |fact: &&Fact| matches!(fact, Fact::Attribute { is_logged: false, .. });
    // The rule's spelling would reveal the value just as well.
    if let Some(fact) = [one.0, other.0].into_iter().flatten().find(is_private) {
        let name = fact.name();
        return format!(
            "the attribute `{name}`, which is not logged, differs from what it tests only in its spelling"
        );
    }
    let words = |(fact, text): Spelling| match fact {
        Some(fact) => format!("the record's `{}` has `{text:.80}`", fact.name()),
        None => format!("it tests `{text:.80}`"),
    };
    let (first, second) = if one.0.is_none() { (one, other) } else { (other, one) };
    format!("{}, and {}", words(first), words(second))
}
