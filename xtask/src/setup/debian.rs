//! Unpacks packages of any Debian suite into a folder, leaving the system's own alone.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use test_support::{deps, output_of};

/// The packages of some sections of Debian's archive.
pub struct Archive {
    mirror: String,
    /// The stanzas of every section, the preferred ones last.
    index: String,
    scratch: TempDir,
}

impl Archive {
    /// A section is a suite and a component, such as `sid/main`; the first is preferred.
    pub fn open(sections: &[&str]) -> Result<Self> {
        let scratch = tempfile::tempdir_in(deps(""))?;
        let mut archive = Self { mirror: mirror()?, index: String::new(), scratch };
        for section in sections.iter().rev() {
            let index = archive.download(&format!("dists/{section}/binary-amd64/Packages.xz"))?;
            archive.index += &output_of(Command::new("xz").arg("-dc").arg(index))?;
        }
        Ok(archive)
    }

    fn download(&self, path: &str) -> Result<PathBuf> {
        let file = self.scratch.path().join("download");
        let mut curl = Command::new("curl");
        curl.args(["--fail", "--silent", "--show-error", "--location", "--retry", "3", "--output"]);
        output_of(curl.arg(&file).arg(format!("{}/{path}", self.mirror)))?;
        Ok(file)
    }

    /// `package` and the libraries that it needs, directly or not.
    pub fn closure<'a>(&'a self, package: &'a str) -> Vec<&'a str> {
        closure(&self.index, package)
    }

    pub fn unpack(&self, package: &str, folder: &Path) -> Result<()> {
        let field = |name| {
            field(&self.index, package, name)
                .with_context(|| format!("Debian no longer has {package}"))
        };
        let deb = self.download(field("Filename")?)?;
        let digest = output_of(Command::new("sha256sum").arg(&deb))?;
        ensure!(digest.starts_with(field("SHA256")?), "the download of {package} is damaged");

        let members = output_of(Command::new("ar").arg("t").arg(&deb))?;
        let data = members.lines().find(|member| member.starts_with("data.tar"));
        let data = data.with_context(|| format!("{package} holds no files"))?;
        output_of(Command::new("ar").arg("x").arg(&deb).arg(data).current_dir(&self.scratch))?;
        fs::create_dir_all(folder)?;
        let mut tar = Command::new("tar");
        tar.args(["--no-same-owner", "-xf"]).arg(self.scratch.path().join(data));
        output_of(tar.arg("-C").arg(folder)).map(drop)
    }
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

fn closure<'a>(index: &'a str, package: &'a str) -> Vec<&'a str> {
    let mut packages = vec![package];
    let mut next = 0;
    while let Some(&package) = packages.get(next) {
        for dependency in field(index, package, "Depends").unwrap_or_default().split(", ") {
            // The first alternative, without its version or architecture.
            let name = dependency.split([' ', ':']).next().unwrap_or_default();
            let is_library = name.starts_with("lib") || name.starts_with("zlib");
            if is_library && !packages.contains(&name) {
                packages.push(name);
            }
        }
        next += 1;
    }
    packages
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
    use super::*;

    #[test]
    fn finds_the_newest_stanza_of_exactly_that_package() {
        let index = "Package: a\nFilename: a_1.deb\n\nPackage: a\nFilename: a_2.deb\n\n\
                     Package: a-dev\nFilename: a-dev_2.deb\n";
        assert_eq!(field(index, "a", "Filename"), Some("a_2.deb"));
        assert_eq!(field(index, "a", "SHA256"), None);
        assert_eq!(field(index, "b", "Filename"), None);
    }

    #[test]
    fn follows_libraries_through_cycles() {
        let index = "Package: liba\nDepends: libb (>= 2) | libx, perl, zlib1g:any\n\n\
                     Package: libb\nDepends: liba, libc6\n";
        assert_eq!(closure(index, "liba"), ["liba", "libb", "zlib1g", "libc6"]);
    }
}
