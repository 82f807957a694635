//! Parses and validates rules, and refuses what Cedar would let through unnoticed.

use std::collections::HashMap;
use std::ops::Range;

use cedar_policy::{
    Effect, Policy, PolicyId, PolicySet, Schema, ValidationMode, ValidationWarning, Validator,
};
use miette::Diagnostic;
use serde_json::{Value, json};

use super::facts::Names;
use super::index::Index;
use super::near_misses::NearMisses;
use super::schema::Shapes;
use super::{CedarRules, Rule, annotations, has_check, lint, names_used, size};
use crate::base::{Error, Result, Source, did_you_mean};
use crate::policy::{BundleFile, Vocabulary, sha256};

const MAX_WARNINGS: usize = 100;

const SYNTAX_HINT: &str =
    r#"a rule looks like: permit (principal, action, resource) when { resource.class == "invoice" };"#;
const TYPE_HINT: &str = "attributes and events are declared in `bundle.toml`, with their types";

impl CedarRules {
    pub fn load<'a>(files: impl Iterator<Item = &'a BundleFile>, vocabulary: &Vocabulary) -> Result<Self> {
        Self::load_with(files, vocabulary, |rule| rule["conditions"].as_array().map_or(&[], Vec::as_slice))
    }

    /// `indexed_by` picks from a rule's JSON form what the index gets to see.
    pub fn load_with<'a>(
        files: impl Iterator<Item = &'a BundleFile>,
        vocabulary: &Vocabulary,
        indexed_by: fn(&Value) -> &[Value],
    ) -> Result<Self> {
        let checker = Checker::new(vocabulary)?;
        let mut rules = Self {
            index: Index::default(),
            near_misses: NearMisses::default(),
            rulings: HashMap::new(),
            fingerprints: HashMap::new(),
            names: Names::new(vocabulary)?,
            rules: Vec::new(),
            warnings: Vec::new(),
        };
        for file in files {
            let source = file.source()?;
            let parsed = parse(&source, SYNTAX_HINT)?;
            let mut searched = 0;
            for (number, policy) in in_file_order(&parsed).into_iter().enumerate() {
                let text = RuleText::find(&source, policy.to_string(), &mut searched);
                let unnamed = || format!("{}#{}", file.name, number + 1);
                let id = policy.annotation("id").map_or_else(unnamed, String::from);
                let policy = policy.new_id(PolicyId::new(&id));
                let mut json = policy.to_json().map_err(Error::input)?;
                let room = MAX_WARNINGS - rules.warnings.len();
                rules.warnings.extend(checker.check(&policy, &json, &text)?.into_iter().take(room));
                json.sort_all_objects();
                let names = names_used::all(&json["conditions"]);
                let fields = names_used::fields(&names, vocabulary);
                rules.fingerprints.insert(id.clone(), sha256(json!([json, fields]).to_string().as_bytes()));
                let (is_permit, condition) = (policy.effect() == Effect::Permit, text.condition());
                rules.rules.push(Rule { id: id.clone(), file: file.name.clone(), is_permit, condition });
                rules.add(&policy, &id, &text)?;
                rules.names.used.extend(names);
                rules.names.has_a_record_literal |= names_used::has_a_record_literal(&json);
                rules.index.add(&policy, indexed_by(&json))?;
                rules.near_misses.add(&policy, json, vocabulary);
            }
        }
        Ok(rules)
    }

    fn add(&mut self, policy: &Policy, id: &str, text: &RuleText) -> Result<()> {
        let rulings = annotations::rulings(policy, id);
        let rulings = rulings.map_err(|(word, error)| text.at(&word, error))?;
        if self.rulings.insert(policy.id().clone(), rulings).is_some() {
            let error = Error::input(format!("two rules have the id `{id}`"));
            return Err(text.at("@id", error.hint("the log names rules by id: give each its own")));
        }
        Ok(())
    }
}

pub fn parse(source: &Source, hint: &str) -> Result<PolicySet> {
    size::check(source)?;
    let parsed = PolicySet::from_str_with_depth_limit(&source.text, size::MAX_DEPTH)
        .map_err(|cause| explained(source, &cause, hint))?;
    if let Some(template) = parsed.templates().next() {
        let error = Error::input("a template is never applied")
            .hint("write the rule without `?principal` and `?resource`");
        return Err(RuleText::find(source, template.to_string(), &mut 0).at("?", error));
    }
    Ok(parsed)
}

/// Cedar numbers a file's rules `policy0`, `policy1` and so on.
fn in_file_order(parsed: &PolicySet) -> Vec<&Policy> {
    let mut policies: Vec<&Policy> = parsed.policies().collect();
    policies.sort_by_cached_key(|policy| {
        let id = policy.id().to_string();
        (id.len(), id)
    });
    policies
}

/// Validates rules against a bundle's facts.
pub struct Checker<'a> {
    pub vocabulary: &'a Vocabulary,
    shapes: Shapes,
    validator: Validator,
}

impl<'a> Checker<'a> {
    pub fn new(vocabulary: &'a Vocabulary) -> Result<Self> {
        let shapes = Shapes::of(vocabulary);
        let validator = Validator::new(Schema::from_json_value(shapes.schema()).map_err(Error::input)?);
        Ok(Self { vocabulary, shapes, validator })
    }

    /// Refuses an invalid rule, and returns the warnings about a valid one.
    pub fn check(&self, policy: &Policy, json: &Value, text: &RuleText) -> Result<Vec<Error>> {
        let Self { vocabulary, shapes, validator } = self;
        if let Some(has_check::UnknownName { name, known }) = has_check::find(&json["conditions"], shapes) {
            let error = Error::input(format!("`has {name}` can never be true: there is no such name"));
            let hint = format!("{} ({TYPE_HINT})", did_you_mean(name, &known));
            return Err(text.at_last(name, error.hint(hint)));
        }
        let alone = PolicySet::from_policies([policy.clone()]).map_err(Error::input)?;
        let result = validator.validate(&alone, ValidationMode::Strict);
        let first = result.validation_errors().min_by_key(|cause| span_of(*cause).map(|span| span.start));
        first.map_or(Ok(()), |cause| Err(explained(text.source, cause, TYPE_HINT)))?;
        let is_impossible =
            result.validation_warnings().any(|it| matches!(it, ValidationWarning::ImpossiblePolicy(_)));
        if is_impossible && policy.effect() == Effect::Forbid {
            let error = Error::input("this `forbid` can never match, so it would keep nothing");
            return Err(text.at("forbid", error.hint("correct it, or turn it into a comment with `//`")));
        }
        let warned = |warning| ("(".to_owned(), Error::input(warning).hint("read the rule again"));
        let mut doubts: Vec<_> = result.validation_warnings().map(warned).collect();
        lint::doubts(&json["conditions"], vocabulary, &mut doubts);
        Ok(doubts.into_iter().take(MAX_WARNINGS).map(|(word, error)| text.at_last(&word, error)).collect())
    }
}

fn span_of(cause: &dyn Diagnostic) -> Option<Range<usize>> {
    let label = cause.labels()?.next()?;
    Some(label.offset()..label.offset() + label.len())
}

fn explained(source: &Source, cause: &dyn Diagnostic, usual_hint: &str) -> Error {
    let expected = cause.labels().and_then(|mut labels| Some(labels.next()?.label()?.to_owned()));
    let hint = cause.help().map(|help| help.to_string()).or(expected);
    let error = Error::input(cause).hint(hint.as_deref().unwrap_or(usual_hint));
    source.at(span_of(cause).unwrap_or(0..0), error)
}

/// One rule's text. Cedar keeps it as written, but does not say where it stood.
pub struct RuleText<'a> {
    source: &'a Source,
    start: usize,
    text: String,
}

impl<'a> RuleText<'a> {
    pub fn find(source: &'a Source, text: String, searched: &mut usize) -> Self {
        let found = source.text[*searched..].find(&text);
        let start = *searched + found.unwrap_or(0);
        *searched = found.map_or(start, |_| start + text.len());
        Self { source, start, text }
    }

    fn condition(&self) -> String {
        let after_scope = self.text.split_once("principal").and_then(|(_, rest)| rest.split_once(')'));
        let words: Vec<&str> =
            after_scope.map_or("", |(_, rest)| rest).trim_end_matches(';').split_whitespace().collect();
        match words.join(" ") {
            line if line.is_empty() => "always".into(),
            line if line.chars().count() > 200 => format!("{line:.200}..."),
            line => line,
        }
    }

    fn at(&self, word: &str, error: Error) -> Error {
        self.point(self.text.find(word), word, error)
    }

    /// For a word of the condition, which an annotation above it may repeat.
    fn at_last(&self, word: &str, error: Error) -> Error {
        let after_has = self.text.find(&format!("has {word}")).map(|at| at + "has ".len());
        self.point(after_has.or(self.text.rfind(word)), word, error)
    }

    fn point(&self, offset: Option<usize>, word: &str, error: Error) -> Error {
        let span = offset.map_or(0..0, |offset| offset..offset + word.len());
        self.source.at(self.start + span.start..self.start + span.end, error)
    }
}
