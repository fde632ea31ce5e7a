//! Keeps the documentation connected: no link is broken, and no page is out of a reader's reach.

mod gpus;
mod repository;

use std::fs;

use repository::Repository;

fn assert_none(problems: Vec<String>) {
    assert!(problems.is_empty(), "\n{}\n", problems.join("\n"));
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    assert_none(Repository::read(test_support::root()).broken_links());
}

#[test]
fn every_page_that_the_source_names_exists() {
    let mut problems = Repository::read(test_support::root()).missing_pages();
    // The test below names missing pages on purpose.
    problems.retain(|problem| !problem.starts_with(file!()));
    assert_none(problems);
}

#[test]
fn every_page_can_be_reached_from_the_readme() {
    assert_none(Repository::read(test_support::root()).unreachable_pages());
}

#[test]
fn each_kind_of_mistake_is_found() {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir(root.path().join("docs")).unwrap();
    for (path, text) in [
        (
            "README.md",
            "[right](docs/a.md#the-mmasync-isnt-here) [right](docs/a.md#twice-1) [right](docs)
             [right](https://example.com/b.md) `[code](b.md)`
             [wrong](docs/a.md#twice-2) ![wrong](chart.svg) [wrong](#twice)",
        ),
        ("docs/a.md", "# The `mma.sync` isn't here\n## Twice\n## Twice\n[right](../README.md)"),
        ("docs/island.md", "[right](island.md) [right](a.md)"),
        ("main.rs", "// See docs/a.md, and docs/gone.md.\n// Writes docs/{name}.md."),
    ] {
        fs::write(root.path().join(path), text).unwrap();
    }

    let repository = Repository::read(root.path());
    let broken = ["docs/a.md#twice-2", "chart.svg", "#twice"];
    assert_eq!(repository.broken_links(), broken.map(|link| format!("README.md: {link}")));
    assert_eq!(repository.missing_pages(), ["main.rs: docs/gone.md"]);
    assert_eq!(repository.unreachable_pages(), ["docs/island.md"]);
}
