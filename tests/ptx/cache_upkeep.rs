//! The cache's size, its sharing between processes, and `cuprite cache`.

use std::process::Stdio;
use std::time::{Duration, SystemTime};

use test_support::cuprite;

use super::*;

impl Scratch {
    /// `cuprite`, with its cache in this folder.
    fn cuprite(&self, arguments: &[&str]) -> Command {
        let mut command = cuprite();
        command.args(arguments).env("CUPRITE_CACHE_DIR", self.path("cache"));
        command
    }

    /// Compiles a module with kernels of these names.
    fn compile(&self, kernels: &[&str]) -> Command {
        let (header, kernel) = SEVEN.split_once(".visible").unwrap();
        let named = kernels.iter().map(|name| kernel.replace(" k(", &format!(" {name}(")));
        let file = self.write(&kernels.concat(), header.to_owned() + &named.collect::<String>());
        self.cuprite(&["compile", "--gpu", GPU, file.to_str().unwrap()])
    }

    fn cached_files(&self) -> Vec<PathBuf> {
        fs::read_dir(self.path("cache")).unwrap().map(|it| it.unwrap().path()).collect()
    }

    fn cached_bytes(&self) -> u64 {
        self.cached_files().iter().map(|file| file.metadata().unwrap().len()).sum()
    }

    fn cached_kernels(&self) -> Vec<String> {
        let rows = printed_quietly(&mut self.cuprite(&["cache", "list"]));
        let names = rows.iter().filter_map(|row| Some(row.split_once(" threads: ")?.1.to_owned()));
        names.collect()
    }

    fn let_two_hours_pass(&self) {
        for file in self.cached_files() {
            let time: SystemTime = file.metadata().unwrap().modified().unwrap();
            fs::File::open(file).unwrap().set_modified(time - Duration::from_secs(7200)).unwrap();
        }
    }
}

#[test]
fn the_least_recently_used_entries_make_room() {
    let scratch = Scratch::new();
    for name in ["a", "b", "c", "a"] {
        printed_quietly(&mut scratch.compile(&[name]));
        scratch.let_two_hours_pass();
    }
    let limit = scratch.cached_bytes() * 7 / 6;
    let limited =
        |kernels| scratch.compile(kernels).env("CUDA_CACHE_MAXSIZE", limit.to_string()).output();
    assert!(limited(&["d"]).unwrap().status.success());
    assert_eq!(scratch.cached_kernels(), ["d", "a", "c"]);
    assert!(scratch.cached_bytes() <= limit);

    let too_many = limited(&["e", "f", "g", "h", "i", "j"]).unwrap();
    let complaint = String::from_utf8(too_many.stderr).unwrap();
    assert!(!too_many.status.success() && complaint.contains("CUDA_CACHE_MAXSIZE"), "{complaint}");
}

#[test]
fn only_our_own_files_are_ever_removed() {
    let scratch = Scratch::new();
    fs::create_dir_all(scratch.path("cache/failed")).unwrap();
    let foreign =
        ["cache/notes.kernel", "cache/failed/mine.ll"].map(|it| scratch.write(it, "text"));
    let abandoned = scratch.write("cache/.cuprite-killed", "half an entry");
    scratch.let_two_hours_pass();
    let in_progress = scratch.write("cache/.cuprite-busy", "half an entry");
    let failed = scratch.write("cache/failed/0123456789abcdef.gfx1100.ll", "text");
    printed_quietly(&mut scratch.compile(&["_Z1fv"]));
    assert!(!abandoned.exists() && in_progress.exists());
    assert_eq!(scratch.cached_kernels(), ["f()"]);

    let said = |arguments| printed_quietly(&mut scratch.cuprite(arguments)).concat();
    assert!(said(&["cache"]).contains("1 kernels and 1 indexes"));
    assert!(said(&["cache", "clear"]).contains("removed 1 kernels"));
    assert!(said(&["cache"]).ends_with("0 kernels and 0 indexes, 0 B of 1.00 GiB"));
    assert!(!failed.exists() && foreign.iter().all(|file| file.exists()));
}

#[test]
fn eight_processes_share_a_cache_that_is_cleared_under_them() {
    let scratch = Scratch::new();
    let file = scratch.write("k.ptx", SEVEN);
    let start = |_| {
        let mut run = launcher(&[request("data", &file, "k")]);
        run.env("CUPRITE_CACHE_DIR", scratch.path("cache")).stdout(Stdio::piped());
        run.stderr(Stdio::piped()).spawn().unwrap()
    };
    let processes: Vec<_> = (0..8).map(start).collect();
    for process in processes {
        let Output { stdout, stderr, .. } = process.wait_with_output().unwrap();
        assert_eq!(String::from_utf8([stdout, stderr].concat()).unwrap().trim(), seven());
        printed_quietly(&mut scratch.cuprite(&["cache", "clear"]));
    }
}

#[test]
fn a_home_that_is_missing_or_unusable_costs_only_the_cache() {
    let scratch = Scratch::new();
    let mut run = launcher(&[request("data", &scratch.write("k.ptx", SEVEN), "k")]);
    run.env_remove("CUPRITE_CACHE_DIR").env_remove("XDG_CACHE_HOME");
    for home in [Path::new("/proc/absent"), &scratch.path("k.ptx")] {
        assert_eq!(printed_quietly(run.env("HOME", home)), [seven()]);
    }
    run.env_remove("HOME").env("XDG_CACHE_HOME", scratch.path("xdg"));
    assert_eq!(printed_quietly(&mut run), [seven()]);
}
