//! A child process that touches the GPU for `doctor`, `selftest` and `bench`, so that a crash or a
//! hang in HIP, the driver or a kernel fails one request.
//!
//! Its standard input is a socket, which carries a line of JSON for each request and each answer.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use cuda_client::Device;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::bench;
use crate::doctor::{kernel_driver, rccl, rocm};
use crate::machine::Machine;
use crate::selftest::{Case, concurrency, rounding, system};

/// Makes the executable a probe.
pub const ARGUMENT: &str = "--serve-as-probe";
/// The variable that names the driver to it, since JSON cannot hold every path.
const DRIVER_VARIABLE: &str = "CUPRITE_PROBE_DRIVER";
/// Ample for starting HIP, which compiles its own kernels.
const USUAL_TIMEOUT: Duration = Duration::from_secs(120);
const TIME_TO_EXIT: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
pub enum Request {
    KernelDriver,
    Hip,
    Rocblas { target: String },
    Rccl { target: String },
    StartCuda,
    Select { device: i32 },
    Synchronize,
    Case { case: Case, jit_level: Option<u8> },
    AreProductsInexact,
    Concurrency(concurrency::Run),
    System(system::Run),
    Bench(bench::Job),
}

fn answer(request: Request) -> Result<Value> {
    let driver = || PathBuf::from(env::var_os(DRIVER_VARIABLE).unwrap_or_default());
    Ok(match request {
        Request::KernelDriver => json!(kernel_driver::survey()),
        Request::Hip => json!(rocm::survey()?),
        Request::Rocblas { target } => json!(rocm::load_rocblas(&target)?),
        Request::Rccl { target } => json!(rccl::load(&target)?),
        Request::StartCuda => json!(cuda_client::start(&driver())?),
        Request::Select { device } => json!(cuda_client::select(device)?),
        Request::Synchronize => json!(cuda_client::synchronize()?),
        Request::Case { case, jit_level } => json!(case.run(jit_level)?),
        Request::AreProductsInexact => json!(rounding::is_inexact()?),
        Request::Concurrency(run) => json!(run.run()?),
        Request::System(run) => json!(run.run()?),
        Request::Bench(job) => json!(job.run()?),
    })
}

/// The child's side.
pub fn serve() -> Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    for line in BufReader::new(&socket).lines() {
        let answer = answer(serde_json::from_str(&line?)?).map_err(|error| format!("{error:#}"));
        send(&socket, &answer)?;
    }
    Ok(())
}

fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    socket.write_all((serde_json::to_string(message)? + "\n").as_bytes())
}

/// The parent's side. The child dies with the thread that started it.
pub struct Probe {
    child: Child,
    socket: BufReader<UnixStream>,
    /// What the child prints, and how much of that has been taken.
    output: File,
    taken: u64,
    /// The time allowed for an answer.
    pub timeout: Duration,
    is_alive: bool,
}

impl Probe {
    pub fn start(machine: &Machine) -> Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        let output = tempfile::tempfile().context("cannot make a temporary file; set TMPDIR")?;
        // Unlike its path, this still names the executable after an upgrade has replaced it.
        let mut command = machine.command("/proc/self/exe");
        command.arg(ARGUMENT).env(DRIVER_VARIABLE, &machine.driver).stdin(OwnedFd::from(theirs));
        command.stdout(output.try_clone()?).stderr(output.try_clone()?);
        // SAFETY: prctl is async-signal-safe and touches no memory.
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            });
        }
        let child = command.spawn().context("cannot start a copy of this executable")?;
        let (socket, timeout) = (BufReader::new(socket), USUAL_TIMEOUT);
        Ok(Self { child, socket, output, taken: 0, timeout, is_alive: true })
    }

    /// A probe in which CUDA has started and this device is current.
    pub fn on_device(machine: &Machine, number: u16) -> Result<(Self, Device)> {
        let mut probe = Self::start(machine)?;
        let mut devices: Vec<Device> = probe.ask(&Request::StartCuda)?;
        let (index, count) = (usize::from(number), devices.len());
        ensure!(index < count, "--device {number}: the last is {}", count.max(1) - 1);
        probe.ask::<()>(&Request::Select { device: number.into() })?;
        Ok((probe, devices.swap_remove(index)))
    }

    /// What the child prints meanwhile goes to standard error, or into the error: that is where
    /// the driver gives its reasons.
    pub fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T> {
        match (self.exchange(request), self.take_output()) {
            (Err(error), said) if !said.is_empty() => bail!("{error:#}\n{}", said.trim_end()),
            (answer, said) => answer.inspect(|_| eprint!("{said}")),
        }
    }

    fn exchange<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T> {
        self.socket.get_ref().set_read_timeout(Some(self.timeout))?;
        self.socket.get_ref().set_write_timeout(Some(self.timeout))?;
        let mut line = String::new();
        let sent = send(self.socket.get_ref(), request);
        match sent.and_then(|()| self.socket.read_line(&mut line)) {
            Ok(_) if line.ends_with('\n') => {
                serde_json::from_str::<Result<T, String>>(&line)?.map_err(anyhow::Error::msg)
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                self.kill();
                bail!("no answer within {} s", self.timeout.as_secs_f64())
            }
            _ => {
                let status = self.wait().map_or("it hangs".into(), |status| status.to_string());
                self.kill();
                bail!("the process died ({status})")
            }
        }
    }

    pub fn is_alive(&self) -> bool {
        self.is_alive
    }

    /// What the child has printed since the last call.
    fn take_output(&mut self) -> String {
        let end = self.output.metadata().map_or(self.taken, |file| file.len());
        let mut bytes = vec![0; end.saturating_sub(self.taken) as usize];
        let read = self.output.read_exact_at(&mut bytes, self.taken);
        self.taken = end;
        read.map(|()| String::from_utf8_lossy(&bytes).into()).unwrap_or_default()
    }

    pub fn kill(&mut self) {
        if std::mem::take(&mut self.is_alive) && self.child.kill().is_ok() {
            self.wait();
        }
    }

    /// Gives up after a while, since even a killed process can be stuck in the kernel driver.
    fn wait(&mut self) -> Option<ExitStatus> {
        let start = Instant::now();
        loop {
            match self.child.try_wait() {
                Ok(None) if start.elapsed() < TIME_TO_EXIT => {
                    thread::sleep(Duration::from_millis(5))
                }
                status => return status.ok().flatten(),
            }
        }
    }
}

impl Drop for Probe {
    /// Lets the child exit by itself, which is when the emulator saves its statistics.
    fn drop(&mut self) {
        if self.is_alive && self.socket.get_ref().shutdown(Shutdown::Write).is_ok() {
            self.wait();
        }
        self.kill();
    }
}
