//! The tree's hashes. Those from the roots of whole blocks upwards are stored, and so are the leaves of the last
//! block. The others would take more room than the entries, from which they are worked out when needed.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use bson::spec::BinarySubtype;
use bson::{Binary, Bson, Document, doc};
use tlog_tiles::{HASH_SIZE, Hash, HashReader, node_hash, record_hash, stored_hash_count, stored_hash_index};

use super::pages;
use super::tree::{COLLECTION, Frontier, Head};
use crate::base::value;
use crate::store::{FORMAT, Query, Read, StoreError, StoreResult};

/// The level of a block's root. Like the next two, it is part of the stored format.
const HEIGHT: u8 = 6;
/// The entries in a block.
pub const BLOCK: u64 = 1 << HEIGHT;
/// The last row is written again by each seal, so rows are small.
const HASHES_PER_ROW: u64 = 1024;
/// The row with the leaves of the block that is not yet full.
const LAST_LEAVES: &str = "leaves";
/// Some 20 MiB.
const HASHES_CACHED: usize = 1 << 18;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Row {
    /// With hashes of every level, of the first [`Head::whole`] entries.
    Whole(u64),
    /// With hashes from [`HEIGHT`] upwards, of the later ones.
    Upper(u64),
}

/// The hashes that have been needed so far.
#[derive(Default)]
pub struct Hashes {
    whole: u64,
    rows: HashMap<Row, Vec<Hash>>,
    /// By position.
    leaves: HashMap<u64, Hash>,
    has_read_last_leaves: bool,
    /// The blocks whose pages have been read.
    read_blocks: BTreeSet<u64>,
    wanted_rows: RefCell<BTreeSet<Row>>,
    wanted_blocks: RefCell<BTreeSet<u64>>,
    changed: BTreeSet<Row>,
    has_grown: bool,
}

impl HashReader for Hashes {
    fn read_hashes(&self, indexes: &[u64]) -> Result<Vec<Hash>, tlog_tiles::Error> {
        // All are tried, so that one read can fetch whatever is lacking.
        let nodes = indexes.iter().map(|index| tlog_tiles::split_stored_hash_index(*index));
        let hashes = Vec::from_iter(nodes.map(|(level, number)| self.node(level, number)));
        hashes.into_iter().collect::<Option<_>>().ok_or_else(missing)
    }
}

impl Hashes {
    pub fn of(head: &Head) -> Self {
        Self { whole: head.whole.unwrap_or(head.size()), ..Self::default() }
    }

    /// Computes something of the tree, reading what it asks for. `None` if hashes are missing.
    pub async fn compute<T>(
        &mut self,
        reader: &dyn Read,
        work: impl Fn(&Self) -> Result<T, tlog_tiles::Error>,
    ) -> StoreResult<Option<T>> {
        if self.rows.len() * HASHES_PER_ROW as usize + self.leaves.len() > HASHES_CACHED && !self.has_grown {
            *self = Self { whole: self.whole, ..Self::default() };
        }
        loop {
            let (result, rows, blocks) = (work(self), self.wanted_rows.take(), self.wanted_blocks.take());
            if rows.is_empty() && blocks.is_empty() {
                return Ok(result.ok());
            }
            self.read_rows(reader, rows).await?;
            for block in blocks {
                self.read_leaves(reader, block).await?;
            }
        }
    }

    /// The leaves from `first` to the end of its block, or of the tree. `None` unless they have the block's root.
    pub async fn leaves_of_block(
        &mut self,
        reader: &dyn Read,
        first: u64,
        size: u64,
    ) -> StoreResult<Option<Vec<Hash>>> {
        let checked = |hashes: &Self| {
            let leaves: Option<Vec<Hash>> =
                (first..size.min(first + BLOCK)).map(|n| hashes.node(0, n)).collect();
            let (leaves, mut tree) = (leaves.ok_or_else(missing)?, Frontier::default());
            leaves.iter().for_each(|leaf| tree.push(*leaf));
            let is_sound = tree.size < BLOCK || hashes.node(HEIGHT, first / BLOCK) == Some(tree.root());
            if is_sound { Ok(leaves) } else { Err(missing()) }
        };
        self.compute(reader, checked).await
    }

    /// Adds the leaf at `position`, which must be the next.
    pub async fn append(&mut self, reader: &dyn Read, position: u64, leaf: Hash) -> StoreResult<()> {
        self.has_grown = true;
        self.leaves.insert(position, leaf);
        for level in HEIGHT..=(position + 1).trailing_zeros() as u8 {
            let number = position >> level;
            let hash = self.compute(reader, |it| it.of_children(level, number).ok_or_else(missing)).await?;
            let (row, offset) = self.place(level, number).ok_or_else(damaged)?;
            if offset > 0 && !self.rows.contains_key(&row) {
                self.read_rows(reader, [row].into()).await?;
            }
            let hashes = Some(self.rows.entry(row).or_default()).filter(|hashes| hashes.len() == offset);
            hashes.ok_or_else(damaged)?.push(hash.ok_or_else(damaged)?);
            self.changed.insert(row);
        }
        Ok(())
    }

    /// What must be written, now that the tree has `size` leaves.
    pub async fn changed_rows(&mut self, reader: &dyn Read, size: u64) -> StoreResult<Vec<Document>> {
        let first = size - size % BLOCK;
        let leaves = self.leaves_of_block(reader, first, size).await?.ok_or_else(damaged)?;
        let last =
            doc! { "_id": LAST_LEAVES, "format": FORMAT, "first": first as i64, "hashes": stored(&leaves) };
        let row = |row: &Row| doc! { "_id": row.id(), "format": FORMAT, "hashes": stored(&self.rows[row]) };
        Ok(self.changed.iter().map(row).chain([last]).collect())
    }

    /// The root of the subtree `number` among those of `level`. If it is not at hand, notes what to read.
    fn node(&self, level: u8, number: u64) -> Option<Hash> {
        if let Some((row, offset)) = self.place(level, number) {
            if !self.rows.contains_key(&row) {
                self.wanted_rows.borrow_mut().insert(row);
            }
            return self.rows.get(&row)?.get(offset).copied();
        }
        if level > 0 {
            return self.of_children(level, number);
        }
        if !self.leaves.contains_key(&number) && !self.read_blocks.contains(&(number / BLOCK)) {
            self.wanted_blocks.borrow_mut().insert(number / BLOCK);
        }
        self.leaves.get(&number).copied()
    }

    fn of_children(&self, level: u8, number: u64) -> Option<Hash> {
        let [left, right] = [0, 1].map(|side| self.node(level - 1, 2 * number + side));
        Some(node_hash(left?, right?))
    }

    /// The row that has a node's hash, and its offset there.
    fn place(&self, level: u8, number: u64) -> Option<(Row, usize)> {
        let (row, index): (fn(u64) -> Row, _) = if (number + 1) << level <= self.whole {
            (Row::Whole, stored_hash_index(level, number))
        } else {
            (
                Row::Upper,
                stored_hash_index(level.checked_sub(HEIGHT)?, number) - stored_hash_count(self.whole / BLOCK),
            )
        };
        Some((row(index / HASHES_PER_ROW), (index % HASHES_PER_ROW) as usize))
    }

    async fn read_rows(&mut self, reader: &dyn Read, rows: BTreeSet<Row>) -> StoreResult<()> {
        for row in rows {
            let found = reader.find(COLLECTION, &Query::by_id([row.id()])).await?;
            self.rows.insert(row, found.iter().flat_map(hashes_in).collect());
        }
        Ok(())
    }

    /// The first call reads the stored leaves, which are the ones that are wanted most often.
    async fn read_leaves(&mut self, reader: &dyn Read, block: u64) -> StoreResult<()> {
        if !std::mem::replace(&mut self.has_read_last_leaves, true) {
            for row in reader.find(COLLECTION, &Query::by_id([LAST_LEAVES])).await? {
                let first = row.get("first").and_then(value::whole).unwrap_or(0).unsigned_abs();
                self.add_leaves(first, hashes_in(&row));
            }
            return Ok(());
        }
        self.read_blocks.insert(block);
        for (position, id) in pages::covering(reader, block * BLOCK, (block + 1) * BLOCK - 1).await? {
            for page in reader.find(pages::COLLECTION, &Query::by_id([id]).reading(pages::WITH_LINES)).await?
            {
                self.add_leaves(
                    position,
                    pages::lines_as_found(&page).iter().map(|it| record_hash(it.as_bytes())),
                );
            }
        }
        Ok(())
    }

    fn add_leaves(&mut self, first: u64, leaves: impl Iterator<Item = Hash>) {
        (first..).zip(leaves).for_each(|(position, leaf)| _ = self.leaves.entry(position).or_insert(leaf));
    }
}

impl Row {
    fn id(self) -> Bson {
        match self {
            Self::Whole(number) => (number as i64).into(),
            Self::Upper(number) => format!("upper {number}").into(),
        }
    }
}

fn stored(hashes: &[Hash]) -> Binary {
    Binary { subtype: BinarySubtype::Generic, bytes: hashes.iter().flat_map(|hash| hash.0).collect() }
}

fn hashes_in(row: &Document) -> impl Iterator<Item = Hash> {
    let hashes = row.get_binary_generic("hashes").map_or(&[][..], |bytes| bytes.as_chunks::<HASH_SIZE>().0);
    hashes.iter().copied().map(Hash)
}

fn missing() -> tlog_tiles::Error {
    tlog_tiles::Error::InvalidInput("missing".into())
}

fn damaged() -> StoreError {
    StoreError::Unsuitable(format!("the hashes in `{COLLECTION}` are damaged"))
}
