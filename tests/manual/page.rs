//! A page of the manual, split into its prose and its fenced blocks.

use crate::support::project;

pub struct Page {
    /// From the project's root.
    pub path: String,
    pub prose: String,
    pub blocks: Vec<Block>,
}

#[derive(Clone)]
pub struct Block {
    pub language: String,
    /// What follows the language on the opening fence, such as `file=ours.csv`.
    pub mark: String,
    pub text: String,
}

impl Page {
    pub fn read(path: &str) -> Self {
        let source = std::fs::read_to_string(project(path)).unwrap();
        let parts = Vec::from_iter(source.split("```"));
        assert!(parts.len() % 2 == 1, "{path} has a block with no end");
        let block = |part: &&str| {
            let (fence, text) = part.split_once('\n').unwrap();
            let (language, mark) = fence.split_once(' ').unwrap_or((fence, ""));
            Block { language: language.into(), mark: mark.into(), text: text.into() }
        };
        Self {
            path: path.into(),
            prose: parts.iter().step_by(2).copied().collect(),
            blocks: parts.iter().skip(1).step_by(2).map(block).collect(),
        }
    }

    /// The README, and every page under `docs`.
    pub fn all() -> Vec<Self> {
        let files = std::fs::read_dir(project("docs")).unwrap();
        let paths = files.map(|file| format!("docs/{}", file.unwrap().file_name().display()));
        let paths = paths.filter(|path| path.ends_with(".md")).chain(["README.md".into()]);
        paths.map(|path| Self::read(&path)).collect()
    }

    /// The text of the first block in that language that has `words`.
    pub fn block_with(&self, language: &str, words: &str) -> &str {
        &self.blocks.iter().find(|it| it.language == language && it.text.contains(words)).unwrap().text
    }
}
