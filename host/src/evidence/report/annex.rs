//! A certificate's records as a workbook, with all that the printed annex leaves out.

use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};

use crate::base::{Error, Result};

/// Each with its width.
const COLUMNS: [(&str, u16); 19] = [
    ("Certificate", 22),
    ("Collection", 12),
    ("Id", 26),
    ("Number", 14),
    ("Class", 14),
    ("Schedule", 12),
    ("Title", 28),
    ("Authority", 24),
    ("Made", 11),
    ("Due", 11),
    ("Done at (UTC)", 20),
    ("Method", 21),
    ("Approved by", 30),
    ("Copies", 40),
    ("Remark", 40),
    ("Decision", 40),
    ("Rules", 20),
    ("Run", 26),
    ("Policy hash", 30),
];
/// A cell takes 32,767 at most.
const MAX_CELL_CHARS: usize = 16_000;

pub struct Annex {
    workbook: Workbook,
    rows: u32,
}

impl Annex {
    pub fn new() -> Result<Self> {
        let mut workbook = Workbook::new();
        workbook.add_worksheet_with_constant_memory().and_then(start).map_err(Error::unfinished)?;
        Ok(Self { workbook, rows: 0 })
    }

    /// Every cell is text, so that none is taken for a formula, a number or a date.
    pub fn add(&mut self, cells: [&str; COLUMNS.len()]) -> Result<()> {
        self.rows += 1;
        let cut = |text: &str| match text.chars().nth(MAX_CELL_CHARS) {
            Some(_) => format!("{text:.MAX_CELL_CHARS$}… (the proof file has the rest)"),
            None => text.to_owned(),
        };
        let sheet = self.workbook.worksheet_from_index(0).map_err(Error::unfinished)?;
        sheet.write_row(self.rows, 0, cells.map(cut)).map(drop).map_err(Error::unfinished)
    }

    pub fn finish(mut self) -> Result<Vec<u8>> {
        let filtered =
            |sheet: &mut Worksheet| sheet.autofilter(0, 0, self.rows, COLUMNS.len() as u16 - 1).map(drop);
        self.workbook.worksheet_from_index(0).and_then(filtered).map_err(Error::unfinished)?;
        self.workbook.save_to_buffer().map_err(Error::unfinished)
    }
}

fn start(sheet: &mut Worksheet) -> Result<(), XlsxError> {
    sheet.set_name("Records")?.set_freeze_panes(1, 0)?;
    for (column, (name, width)) in (0..).zip(COLUMNS) {
        sheet.set_column_width(column, width)?.write_with_format(
            0,
            column,
            name,
            &Format::new().set_bold(),
        )?;
    }
    Ok(())
}
