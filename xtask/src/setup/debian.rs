//! Unpacks packages of any Debian suite into a folder, leaving the system's own alone.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use test_support::output_of;

/// `section` is a suite and a component, such as `sid/main`.
pub fn unpack(folder: &Path, section: &str, packages: &[&str]) -> Result<()> {
    fs::create_dir_all(folder)?;
    let scratch = tempfile::tempdir_in(folder)?;
    let mirror = mirror()?;
    let download = |path: &str, name: &str| {
        let file = scratch.path().join(name);
        let mut curl = Command::new("curl");
        curl.args(["--fail", "--silent", "--show-error", "--location", "--retry", "3", "--output"]);
        output_of(curl.arg(&file).arg(format!("{mirror}/{path}"))).map(|_| file)
    };

    let index = download(&format!("dists/{section}/binary-amd64/Packages.xz"), "Packages.xz")?;
    let index = output_of(Command::new("xz").arg("-dc").arg(index))?;
    for package in packages {
        let field = |name| {
            field(&index, package, name)
                .with_context(|| format!("Debian's {section} no longer has {package}"))
        };
        let archive = download(field("Filename")?, "package.deb")?;
        let digest = output_of(Command::new("sha256sum").arg(&archive))?;
        ensure!(digest.starts_with(field("SHA256")?), "the download of {package} is damaged");

        let members = output_of(Command::new("ar").arg("t").arg(&archive))?;
        let data = members.lines().find(|member| member.starts_with("data.tar"));
        let data = data.with_context(|| format!("{package} holds no files"))?;
        output_of(Command::new("ar").arg("x").arg(&archive).arg(data).current_dir(&scratch))?;
        let mut tar = Command::new("tar");
        tar.args(["--no-same-owner", "-xf"]).arg(scratch.path().join(data));
        output_of(tar.arg("-C").arg(folder))?;
    }
    Ok(())
}

/// `DEBIAN_MIRROR`, or the Debian archive that apt is set to use.
fn mirror() -> Result<String> {
    let from_apt = || {
        let mut apt = Command::new("apt-get");
        apt.args(["indextargets", "--no-release-info", "--format", "$(REPO_URI)"]);
        let uris = output_of(&mut apt).ok()?;
        let debian = |uri: &&str| uri.trim_end_matches('/').ends_with("/debian");
        let official = |uri: &&str| uri.contains(".debian.");
        let mut candidates: Vec<_> = uris.lines().filter(debian).collect();
        // Vendors' repositories often end in /debian too.
        candidates.sort_by_key(|uri| !official(uri));
        candidates.first().map(ToString::to_string)
    };
    let mirror = std::env::var("DEBIAN_MIRROR").ok().or_else(from_apt);
    let mirror =
        mirror.context("apt names no Debian mirror: set DEBIAN_MIRROR to the URL of one")?;
    Ok(mirror.trim_end_matches('/').to_owned())
}

/// A field of a package's last stanza, which is its newest version.
fn field<'a>(index: &'a str, package: &str, name: &str) -> Option<&'a str> {
    let value = |stanza: &'a str, name: &str| {
        stanza.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    };
    let stanza = index.rsplit("\n\n").find(|stanza| value(stanza, "Package") == Some(package))?;
    value(stanza, name)
}

#[cfg(test)]
mod tests {
    use super::field;

    #[test]
    fn finds_the_newest_stanza_of_exactly_that_package() {
        let index = "Package: a\nFilename: a_1.deb\n\nPackage: a\nFilename: a_2.deb\n\n\
                     Package: a-dev\nFilename: a-dev_2.deb\n";
        assert_eq!(field(index, "a", "Filename"), Some("a_2.deb"));
        assert_eq!(field(index, "a", "SHA256"), None);
        assert_eq!(field(index, "b", "Filename"), None);
    }
}
