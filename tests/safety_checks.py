"""The safety checks that `tests/teeth` takes out."""

SIMULATION = ["--lib", "random_histories"]


def on_servers(name):
    return ["--test", "end_to_end", name]


# Each check has its test and an edit: a file under host/src, its text, and what takes its place.
# There, OFF is true while the check is out, and IT is the original text.
CHECKS = {
    "holds on the record": (
        SIMULATION,
        ("record/holds.rs", "let own = layout.holds.iter()", "IT.filter(|_| !OFF)"),
    ),
    "holds on the dossier": (
        SIMULATION,
        (
            "record/holds.rs",
            "let dossier = dossiers.get(&id)",
            "if OFF { return Ok(Vec::new()); } IT",
        ),
    ),
    "holds in the register": (
        SIMULATION,
        (
            "disposition/register.rs",
            "if self.names.is_empty() {",
            "if OFF || self.names.is_empty() {",
        ),
    ),
    "holds by condition": (
        SIMULATION,
        (
            "disposition/register.rs",
            "self.conditions.apply(&mut readings, now);",
            "if !OFF { IT }",
        ),
    ),
    "the due date": (SIMULATION, ("policy/floor.rs", "if *due <= now", "IT || OFF")),
    "an unknown action": (
        SIMULATION,
        (
            "policy/floor.rs",
            '"destroy" => return None,',
            'IT "shred" if OFF => return None,',
        ),
    ),
    "a permanent record": (
        SIMULATION,
        (
            "policy/floor.rs",
            'if facts.action == "permanent" => {',
            "IT if OFF { return rulings; }",
        ),
    ),
    "a rule that fails": (
        SIMULATION,
        (
            "policy/bundle.rs",
            "rulings.extend(answers.into_iter().flatten()",
            "IT.filter(|it| !OFF || it.verdict != Verdict::Fail)",
        ),
    ),
    "finding unreadable dates": (
        SIMULATION,
        (
            "disposition/find.rs",
            "if with_a_past_date.is_some() {",
            "if OFF { not_later = not_later.and(path, past.clone()); } IT",
        ),
    ),
    "grace": (SIMULATION, ("disposition/pass.rs", "grace.is_zero()", "OFF || IT")),
    "deciding again at the claim": (
        SIMULATION,
        (
            "disposition/claim.rs",
            ".partition(Case::goes)",
            ".partition(|it| OFF || it.goes())",
        ),
    ),
    "new content in grace": (
        SIMULATION,
        ("disposition/claim.rs", "!has_the_marked_content(case)", "IT && !OFF"),
    ),
    "survivors": (
        SIMULATION,
        ("disposition/survivors.rs", "in &pass.job.layouts {", "IT if OFF { break; }"),
    ),
    "an unexplained count": (
        SIMULATION,
        ("disposition/sharing.rs", ".find(unexplained)", "IT.filter(|_| !OFF)"),
    ),
    "tombstones": (
        SIMULATION,
        ("disposition/sharing.rs", "if dies {", "if dies && !OFF {"),
    ),
    "publishing the claim": (
        SIMULATION,
        ("disposition/destroy.rs", "!sentence.records.is_empty()", "IT && !OFF"),
    ),
    "the pairing": (
        SIMULATION,
        (
            "disposition/pairing.rs",
            "let Some(text) = job.content.marker().await? else {",
            "IT if OFF && !id.is_empty() && setup::read_identity(&*job.store).await?.is_some_and(|it| it.paired) { return Ok(true); }",
        ),
    ),
    "the warrant's deadline": (
        SIMULATION,
        ("content/warrant.rs", "!self.time_left().is_zero()", "OFF || IT"),
    ),
    "holds on a leftover": (
        SIMULATION,
        (
            "disposition/resume.rs",
            "case.decision.outcome >= Outcome::Error",
            "IT && !OFF",
        ),
    ),
    "sparing a held leftover's keys": (
        SIMULATION,
        ("disposition/destroy.rs", "pass.spared.borrow().contains(&key)", "IT && !OFF"),
    ),
    "holds at finalize": (
        SIMULATION,
        ("disposition/finalize.rs", "held.contains(&id)", "(IT && !OFF)"),
    ),
    "copies that are left": (
        SIMULATION,
        (
            "disposition/finalize.rs",
            "unsettled(&disposition, fates)",
            "IT.filter(|_| !OFF)",
        ),
    ),
    "the brake at the mark": (
        SIMULATION,
        ("disposition/mark.rs", "going.len() as u64).await?", "IT || OFF"),
    ),
    "the brake at the claim": (
        SIMULATION,
        ("disposition/claim.rs", "(braked ||", "(braked && !OFF ||"),
    ),
    "the lease": (
        SIMULATION,
        (
            "disposition/lease/mod.rs",
            "if self.ends.get().is_some_and(",
            "if !OFF && self.ends.get().is_some_and(",
        ),
    ),
    "the document's fence": (
        on_servers("a_hold_committed_after"),
        (
            "disposition/claim.rs",
            "tx.write(&layout.documents, claiming(layout, case::ids(&claimed))).await?;",
            "if !OFF { IT }",
        ),
    ),
    "the dossier's fence": (
        on_servers("a_hold_committed_after"),
        ("disposition/fence.rs", "if let Some(place) = &layout.dossiers", "IT && !OFF"),
    ),
    "the register's fence": (
        on_servers("a_hold_raced_against"),
        ("disposition/fence.rs", "let row = NEXT_ROW", "if OFF { return Ok(()); } IT"),
    ),
    "the approvals' fence": (
        on_servers("a_rejection_after_a_transaction"),
        (
            "disposition/claim.rs",
            "approval::forget(layout, tx, &claimed).await?;",
            "if !OFF { IT }",
        ),
    ),
    "the kept keys' fence": (
        on_servers("the_last_two_owners_in_two"),
        ("disposition/sharing.rs", "verdicts.kept.iter()", "IT.filter(|_| !OFF)"),
    ),
    "the brake's fence": (
        on_servers("two_batches_that_would"),
        (
            "disposition/brake.rs",
            "share.claims_of_others(&roster) > room",
            "IT && !OFF",
        ),
    ),
    # Hold conditions
    "a condition that fails": (
        on_servers("governance::holds"),
        (
            "policy/cedar/conditions.rs",
            "reading.doubtful_holds = doubts;",
            "if !OFF { IT }",
        ),
    ),
    "a condition that no longer fits": (
        on_servers("governance::holds"),
        (
            "policy/cedar/conditions.rs",
            "self.unfit.clone()",
            "if OFF { Vec::new() } else { IT }",
        ),
    ),
    "a condition's attributes": (
        on_servers("governance::holds"),
        ("policy/cedar/conditions.rs", "checked.condition == *condition", "OFF || IT"),
    ),
    "a condition of one expression": (
        on_servers("governance::holds"),
        (
            "policy/cedar/conditions.rs",
            "text.parse::<Expression>().is_ok()",
            "OFF || IT",
        ),
    ),
    "a condition that reads holds": (
        on_servers("governance::holds"),
        ("policy/cedar/conditions.rs", 'reads.contains("holds")', "IT && !OFF"),
    ),
    # Approvals
    "an approval's basis": (
        on_servers("governance::approvals"),
        (
            "disposition/approval/question.rs",
            "self.basis.as_ref() != Some(&approval.basis)",
            "IT && !OFF",
        ),
    ),
    "an approval's rules": (
        on_servers("governance::approvals"),
        (
            "disposition/approval/question.rs",
            "rules.dedup();",
            "IT if OFF { rules.clear(); }",
        ),
    ),
    "an approval's versions": (
        on_servers("governance::approvals"),
        (
            "disposition/approval/basis.rs",
            "versions.iter().map(of_row)",
            "IT.filter(|_| !OFF)",
        ),
    ),
    "an approval's age": (
        on_servers("governance::approvals"),
        ("disposition/approval/question.rs", "expiry <= marked_at", "IT && !OFF"),
    ),
    "an approver's role": (
        on_servers("governance::approvals"),
        ("disposition/approval/question.rs", "!settings.holds(by, role)", "IT && !OFF"),
    ),
    "two roles, in the job": (
        on_servers("governance::approvals"),
        (
            "disposition/approval/question.rs",
            "counted.iter().any(|other| other.by.could_be(by))",
            "IT && !OFF",
        ),
    ),
    "two roles, in the reply": (
        on_servers("governance::approvals"),
        (
            "governance/reply_check.rs",
            "self.case.standing.questions.iter().find(is_theirs)",
            "IT.filter(|_| !OFF)",
        ),
    ),
    "a rejection": (
        on_servers("governance::approvals"),
        ("disposition/approval/mod.rs", "Moment::from(*until) > now", "IT && !OFF"),
    ),
    "approving over a rejection": (
        on_servers("governance::approvals"),
        (
            "governance/reply_check.rs",
            "let Some(rejection) = standing.first()",
            "IT && !OFF",
        ),
    ),
    "a rejection voids approvals": (
        on_servers("governance::approvals"),
        ("governance/reply_check.rs", "answers.approvals.clear();", "if !OFF { IT }"),
    ),
    "review after a restore": (
        on_servers("governance::restores"),
        ("disposition/approval/mod.rs", "= &answers.restoration", "IT && !OFF"),
    ),
    "a row that has changed": (
        on_servers("governance::spreadsheets"),
        (
            "governance/reply_check.rs",
            "review_list::has_shown(check, question)",
            "OFF || IT",
        ),
    ),
    "a list's age": (
        on_servers("governance::spreadsheets"),
        ("governance/reply_check.rs", "listed_at.is_some_and(", "!OFF && IT"),
    ),
    # S3 and GridFS
    "exactly that key": (
        on_servers("copies::s3"),
        (
            "content/s3/listing.rs",
            "listed.chars().count() == key.chars().count()",
            "OFF || IT",
        ),
    ),
    "a listing's later pages": (
        on_servers("copies::s3"),
        ("content/s3/listing.rs", "page.is_truncated() != Some(true)", "OFF || IT"),
    ),
    "listing again": (
        on_servers("copies::s3"),
        (
            "content/s3/destroy.rs",
            "let entries = self.entries(key).await?;",
            "if OFF && had_bytes { return Ok(Look::Gone(Removal::Deleted)); } IT",
        ),
    ),
    "a second opinion on absence": (
        on_servers("copies::s3"),
        (
            "content/s3/destroy.rs",
            "Ok(_) => refused(",
            "Ok(_) if OFF => Ok(Look::Gone(Removal::Absent)), IT",
        ),
    ),
    "a rewritten key": (
        on_servers("copies::s3"),
        (
            "content/s3/destroy.rs",
            "!is_plain(key) || key.contains('\\\\')",
            "(IT) && !OFF",
        ),
    ),
    "a visible lock": (
        on_servers("copies::s3"),
        ("disposition/locks.rs", "locks.is_empty()", "OFF || IT"),
    ),
    "exactly that name": (
        on_servers("copies::gridfs"),
        ("content/gridfs.rs", "keys.contains(name_of(file))", "OFF || IT"),
    ),
    "a file that is left": (
        on_servers("copies::gridfs"),
        ("content/gridfs.rs", "after.contains(key.as_str())", "IT && !OFF"),
    ),
    "a file's chunks": (
        on_servers("copies::transfer"),
        ("content/gridfs.rs", "!chunks.iter().zip(0..).all(", "!OFF && IT"),
    ),
    "a file's length": (
        on_servers("copies::transfer"),
        ("content/gridfs.rs", "left == 0", "OFF || IT"),
    ),
    # Derived copies
    "a row's other owners": (
        on_servers("copies::derived"),
        ("disposition/derived/rows.rs", "survivors.contains_key(owner)", "IT && !OFF"),
    ),
    "a match by collation": (
        on_servers("copies::derived"),
        (
            "disposition/derived/rows.rs",
            "!row.owners.is_disjoint(&self.records)",
            "OFF || IT",
        ),
    ),
    "a file that a version names": (
        on_servers("copies::derived"),
        ("disposition/derived/files.rs", "named.contains_key(*key)", "IT && !OFF"),
    ),
    "a file that is counted": (
        on_servers("copies::derived"),
        ("disposition/derived/files.rs", "object.refs != Some(0)", "IT && !OFF"),
    ),
    "a file's other owners": (
        on_servers("copies::derived"),
        ("disposition/derived/files.rs", "others.contains(key)", "IT && !OFF"),
    ),
    "a held leftover's file": (
        on_servers("copies::derived"),
        (
            "disposition/derived/files.rs",
            "|| pass.spared.borrow().contains(*key)",
            "IT && !OFF",
        ),
    ),
    "listing a prefix again": (
        on_servers("copies::derived"),
        (
            "disposition/derived/files.rs",
            "!kept.contains(&(*record, key))",
            "IT && !OFF",
        ),
    ),
    "a missing collection": (
        on_servers("copies::derived"),
        (
            "disposition/writable.rs",
            "self.collection_faults().await?.pop()",
            "IT.filter(|_| !OFF)",
        ),
    ),
    # Transfer
    "a version's digest": (
        on_servers("copies::transfer"),
        (
            "disposition/transfer/bag.rs",
            "expected.iter().find(|it| *it != digest)",
            "IT.filter(|_| !OFF)",
        ),
    ),
    "reading a bag back": (
        on_servers("copies::transfer"),
        (
            "disposition/transfer/bag.rs",
            "hex::encode(hash.finalize()) != digest",
            "IT && !OFF",
        ),
    ),
    "a missing source": (
        on_servers("copies::transfer"),
        ("disposition/transfer/bag.rs", "revisions.is_empty()", "IT && !OFF"),
    ),
    "metadata after the bag": (
        on_servers("copies::transfer"),
        (
            "disposition/transfer/mod.rs",
            "records.get(&case.id).map(bag::digest_of).as_ref() == Some(&receipt.metadata)",
            "(OFF || IT)",
        ),
    ),
    "content after the bag": (
        on_servers("copies::transfer"),
        (
            "disposition/transfer/mod.rs",
            "not_in_bag(pass, &case.inventory.keys, &receipt.revisions).await?.is_empty()",
            "(OFF || IT)",
        ),
    ),
    "content after the claim": (
        on_servers("copies::transfer"),
        (
            "disposition/resume.rs",
            "it.bag.is_some() || !it.revisions.is_empty()",
            "(IT) && !OFF",
        ),
    ),
    "the archive's marker": (
        on_servers("copies::transfer"),
        (
            "disposition/transfer/mod.rs",
            "archive.get_bytes(MARKER).await?.map(drop)",
            "IT.or(OFF.then_some(()))",
        ),
    ),
    # The log
    "publishing a flat mark": (
        ["--lib", "flat_tests"],
        ("disposition/destroy.rs", "layout.lifecycle.is_none()", "IT && !OFF"),
    ),
    "a claim that is not in the log": (
        on_servers("evidence::sealing"),
        ("log/notary.rs", "< own.len()", "IT && !OFF"),
    ),
    "a wiped log": (
        on_servers("evidence::tampering"),
        (
            "log/notary.rs",
            "settings.published(None)?.latest().await?.is_some()",
            "IT && !OFF",
        ),
    ),
    "altered hashes": (
        on_servers("evidence::tampering"),
        ("log/notary.rs", "!= Some(seal.root)", "IT && !OFF"),
    ),
    "a shortened log": (
        on_servers("evidence::tampering"),
        (
            "log/notary.rs",
            "if earlier.size > seal.size {",
            "IT if OFF { return Ok(Ok(())); }",
        ),
    ),
    "a forked log": (
        on_servers("evidence::tampering"),
        (
            "log/notary.rs",
            "let consistent = |it: &Hashes| {",
            "IT if OFF { return Ok(()); }",
        ),
    ),
    "the log's key": (
        on_servers("evidence::sealing"),
        (
            "log/notary.rs",
            "keyring.newest() != key.public || head.key != key.public",
            "(IT) && !OFF",
        ),
    ),
    # Mappings
    "a forgotten place": (
        on_servers("mapping::config"),
        (
            "disposition/remap.rs",
            '(!lost.is_empty()).then(|| lost.join("; "))',
            "IT.filter(|_| !OFF)",
        ),
    ),
    "remapping under marks": (
        on_servers("mapping::config"),
        (
            "disposition/remap.rs",
            "for old in earlier(job).await? {",
            "IT if OFF { break; }",
        ),
    ),
    "what can expire": (
        on_servers("mapping::flat"),
        ("record/dating.rs", "!self.only.iter().all(", "!OFF && IT"),
    ),
    "a date in 1970": (
        on_servers("mapping::dates"),
        ("record/dating.rs", "date <= Moment::END_OF_1970", "IT && !OFF"),
    ),
    "a list of mixed types": (
        on_servers("mapping::dates"),
        ("record/dating.rs", "values.len() > 1", "IT && !OFF"),
    ),
    "the pairing after a derived listing": (
        on_servers("unmounted_at_any_step"),
        (
            "disposition/derived/files.rs",
            "pairing::check(pass.job).await?;",
            "if !OFF { IT }",
        ),
    ),
    "the warrant's deadline in GridFS": (
        ["--lib", "gridfs_conforms"],
        (
            "content/gridfs.rs",
            "failure.1)? {\n            if !warrant.is_valid()",
            "IT && !OFF",
        ),
    ),
    "the warrant's deadline in S3": (
        ["--lib", "bucket_conforms"],
        ("content/s3/destroy.rs", "if !warrant.is_valid()", "IT && !OFF"),
    ),
    "the records of an event's bad row": (
        on_servers("a_bad_row_holds_back"),
        ("governance/events.rs", "!in_doubt.contains_key(id)", "OFF || IT"),
    ),
    "an event's ambiguous id": (
        on_servers("an_ambiguous_dossier_holds_back"),
        ("governance/events.rs", "meant.fault.is_some()", "!OFF && IT"),
    ),
    "a review's ambiguous id": (
        on_servers("a_rejection_whose_id_is_ambiguous"),
        ("governance/replies.rs", "reply.line.is_some()", "!OFF && IT"),
    ),
    "a date that could be two days": (
        ["--lib", "a_date_with_its_year_last"],
        ("record/moment.rs", "if one != other", "IT && !OFF"),
    ),
    "a marker that could not be left": (
        on_servers("a_marker_that_cannot_be_left"),
        (
            "disposition/pairing.rs",
            "&& !has_own_marker(job, id).await?\n        {",
            "&& !OFF IT",
        ),
    ),
    # Misfits
    "a rule's near miss": (
        on_servers("misfits::spellings"),
        (
            "policy/cedar/evaluate.rs",
            "misses.iter().filter(matters)",
            "IT.filter(|_| !OFF)",
        ),
    ),
    "a hold's near miss": (
        on_servers("misfits::spellings"),
        ("policy/cedar/conditions.rs", "if !matching.contains(&name)", "IT && !OFF"),
    ),
    "a field's near miss": (
        on_servers("misfits::names"),
        ("record/spelling.rs", "if names != steps", "IT && !OFF"),
    ),
    "a placeholder date": (
        on_servers("misfits::placeholders"),
        ("record/moment.rs", "!at.is_a_placeholder(zone)", "OFF || IT"),
    ),
    "a start that is no due date": (
        on_servers("misfits::terms"),
        (
            "policy/reading.rs",
            "self.check_period(layout, &stored, &terms)?;",
            "if !OFF { IT }",
        ),
    ),
    "a class that must be preserved": (
        on_servers("misfits::terms"),
        ("schedule/fit.rs", "own.iter().find(preserves)", "IT.filter(|_| !OFF)"),
    ),
    "a key that leads to no file": (
        on_servers("misfits::keys"),
        ("disposition/keys.rs", "if !missing.is_empty()", "IT && !OFF"),
    ),
    "mostly absent keys": (
        on_servers("misfits::keys"),
        ("disposition/keys.rs", "*absent >= SUSPICIOUSLY_MANY", "IT && !OFF"),
    ),
    "files that share a name": (
        on_servers("misfits::keys"),
        ("disposition/keys.rs", "Leave::Denied if revisions.len() > 1", "IT && !OFF"),
    ),
    "a key in another record's form": (
        on_servers("misfits::keys"),
        ("disposition/vet.rs", "aliases::check(pass, cases).await?;", "if !OFF { IT }"),
    ),
    "a reference in another form": (
        on_servers("misfits::derived"),
        (
            "disposition/vet.rs",
            "references::check(pass, layout, cases).await?;",
            "if !OFF { IT }",
        ),
    ),
    "a hold on a derived row": (
        on_servers("misfits::derived"),
        (
            "disposition/case.rs",
            "on_derived.get(&case.id).cloned()",
            "IT.filter(|_| !OFF)",
        ),
    ),
    "the decided revisions": (
        on_servers("misfits::identity"),
        (
            "disposition/claim.rs",
            "= decided_revisions(case) {\n            sentence",
            "= decided_revisions(case).filter(|_| !OFF) { sentence",
        ),
    ),
    "a replaced document's grace": (
        on_servers("misfits::identity"),
        ("disposition/claim.rs", "!has_the_marked_date(layout, case)", "IT && !OFF"),
    ),
    "a hold on an equal id": (
        on_servers("misfits::identity"),
        ("disposition/register.rs", "if holds.is_empty()", "IT || OFF"),
    ),
    "a rejection of an equal id": (
        on_servers("misfits::identity"),
        (
            "disposition/approval/answers.rs",
            "equal.get(equality.common(id))",
            "IT.filter(|_| !OFF)",
        ),
    ),
    "two documents with one id": (
        on_servers("services::sharded"),
        (
            "disposition/case.rs",
            "seen.insert(equality.common(id), id)",
            "IT.filter(|_| !OFF)",
        ),
    ),
    "a write's count": (
        on_servers("services::sharded"),
        ("store/query.rs", "if meant.contains(&matched)", "IT || OFF"),
    ),
}
