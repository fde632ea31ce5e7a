//! Reads a repository's text files, and finds the references to pages that lead nowhere.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use walkdir::{DirEntry, WalkDir};

/// Every path in it is canonical.
pub struct Repository {
    root: PathBuf,
    pages: BTreeMap<PathBuf, Page>,
    /// The text of every other file.
    sources: BTreeMap<PathBuf, String>,
}

impl Repository {
    pub fn read(root: &Path) -> Self {
        let root = root.canonicalize().unwrap();
        let is_ours = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0 || !(name.starts_with('.') || name == "target")
        };
        let (mut pages, mut sources) = (BTreeMap::new(), BTreeMap::new());
        for entry in WalkDir::new(&root).into_iter().filter_entry(is_ours) {
            let path = entry.unwrap().into_path();
            // Folders and binary files hold no references.
            let Ok(text) = fs::read_to_string(&path) else { continue };
            if path.extension().is_some_and(|extension| extension == "md") {
                pages.insert(path, Page::parse(&text));
            } else {
                sources.insert(path, text);
            }
        }
        Self { root, pages, sources }
    }

    /// The links to a file or a heading that does not exist, as `page: link`.
    pub fn broken_links(&self) -> Vec<String> {
        let mut broken = Vec::new();
        for (path, page) in &self.pages {
            let links = page.links.iter().filter(|link| self.follow(path, link).is_none());
            broken.extend(links.map(|link| format!("{}: {link}", self.name(path))));
        }
        broken
    }

    /// The pages that messages and comments name but that do not exist, as `file: page`.
    pub fn missing_pages(&self) -> Vec<String> {
        let mut missing = Vec::new();
        for (path, text) in &self.sources {
            let words = text.split(|it: char| !(it.is_ascii_alphanumeric() || "-_./".contains(it)));
            let names = words.map(|word| word.trim_matches(['.', '/']));
            let pages = names.filter(|name| name.starts_with("docs/") && name.ends_with(".md"));
            let absent = pages.filter(|page| !self.root.join(page).exists());
            missing.extend(absent.map(|page| format!("{}: {page}", self.name(path))));
        }
        missing
    }

    /// The pages under `docs/` to which no chain of links leads from the README.
    pub fn unreachable_pages(&self) -> Vec<String> {
        let (mut reached, mut pending) = (BTreeSet::new(), vec![self.root.join("README.md")]);
        while let Some(path) = pending.pop() {
            if let Some(page) = self.pages.get(&path)
                && reached.insert(path.clone())
            {
                pending.extend(page.links.iter().filter_map(|link| self.follow(&path, link)));
            }
        }
        let manual = self.pages.keys().filter(|path| path.starts_with(self.root.join("docs")));
        manual.filter(|path| !reached.contains(*path)).map(|path| self.name(path)).collect()
    }

    /// The file that a link in the page `from` leads to, unless the link is broken.
    fn follow(&self, from: &Path, link: &str) -> Option<PathBuf> {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let path = if file.is_empty() { from.to_owned() } else { from.parent()?.join(file) };
        let path = path.canonicalize().ok()?;
        (anchor.is_empty() || self.pages.get(&path)?.anchors.contains(anchor)).then_some(path)
    }

    fn name(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap().display().to_string()
    }
}

#[derive(Default)]
struct Page {
    /// The destinations of its relative links and images.
    links: Vec<String>,
    anchors: BTreeSet<String>,
}

impl Page {
    fn parse(markdown: &str) -> Self {
        let (mut page, mut heading) = (Self::default(), String::new());
        for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. })
                    if !dest_url.contains(':') =>
                {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => heading.clear(),
                Event::Text(text) | Event::Code(text) => heading += &text,
                Event::End(TagEnd::Heading(_)) => page.add_anchor(&heading),
                _ => {}
            }
        }
        page
    }

    /// Names a heading as GitHub does: lower case, hyphens for spaces, no punctuation, and a number
    /// after a name that is taken.
    fn add_anchor(&mut self, heading: &str) {
        let mut name = heading.to_lowercase().replace(' ', "-");
        name.retain(|it| it.is_alphanumeric() || "-_".contains(it));
        let (mut anchor, mut repeats) = (name.clone(), 0);
        while !self.anchors.insert(anchor) {
            repeats += 1;
            anchor = format!("{name}-{repeats}");
        }
    }
}
