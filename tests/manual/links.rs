//! Every link of the manual leads somewhere, and the README leads to every page.

use super::page::Page;
use crate::support::project;

fn relative_links(page: &Page) -> impl Iterator<Item = &str> {
    let targets = page.prose.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
    targets.filter(|target| !target.contains("://"))
}

/// As GitHub makes them from headings.
fn anchors(page: &Page) -> Vec<String> {
    let headings = page.prose.lines().filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|it: char| !it.is_alphanumeric() && it != '-' && it != '_', "")
    };
    headings.map(anchor).collect()
}

#[test]
fn every_relative_link_and_anchor_resolves() {
    let (mut checked, mut broken) = (0, Vec::new());
    for page in Page::all() {
        let folder = if page.path.starts_with("docs/") { "docs/" } else { "" };
        for link in relative_links(&page) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.path.clone() } else { format!("{folder}{file}") };
            let resolves = project(&target).exists()
                && (anchor.is_empty() || anchors(&Page::read(&target)).iter().any(|it| it == anchor));
            broken.extend((!resolves).then(|| format!("{}: {link}", page.path)));
            checked += 1;
        }
    }
    assert!(checked > 100 && broken.is_empty(), "of {checked} links, these are broken: {broken:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let readme = Page::read("README.md");
    for page in Page::all().iter().filter(|page| page.path != readme.path) {
        assert!(relative_links(&readme).any(|link| link == page.path), "no link to {}", page.path);
    }
}
