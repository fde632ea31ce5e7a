//! Groups. RCCL hears nothing of one until it ends, when all its streams are known.

use std::cell::RefCell;

use hip_bindings::rccl::Rccl;

use super::operation::Operation;
use super::status::{Error, Result};
use super::{alone, forward};

type Call = Box<dyn FnOnce() -> Result>;

#[derive(Default)]
struct Group {
    depth: usize,
    /// That of the first call in it that failed. Nothing of the group is then done.
    failure: Option<Error>,
    /// Those that make or end communicators.
    calls: Vec<(&'static Rccl, Call)>,
    operations: Vec<Operation>,
}

thread_local!(static GROUP: RefCell<Group> = RefCell::default());

/// `None` outside a group. A thread that is ending, as in a static destructor, is in none.
fn with_open<T>(change: impl FnOnce(&mut Group) -> T) -> Option<T> {
    GROUP.try_with(|group| Some(&mut *group.borrow_mut()).filter(|group| group.depth > 0).map(change)).ok()?
}

fn is_open() -> bool {
    with_open(|_| ()).is_some()
}

pub fn start() -> Result {
    let started = GROUP.try_with(|group| group.borrow_mut().depth += 1);
    started.map_err(|_| Error::INVALID_USAGE.because("a thread that is ending cannot start a group"))
}

/// The group, if it is the outermost that has ended.
fn leave() -> Result<Option<Group>> {
    let left = with_open(|group| {
        group.depth -= 1;
        (group.depth == 0).then(|| std::mem::take(group))
    });
    left.ok_or_else(|| Error::INVALID_USAGE.because("there is no group to end"))
}

pub fn end() -> Result {
    let Some(Group { failure, calls, operations, .. }) = leave()? else { return Ok(()) };
    failure.map_or(Ok(()), Err)?;
    let managed = match calls.first() {
        Some(&(rccl, _)) => {
            in_rccls_group(rccl, || calls.into_iter().map(|(_, call)| accepted(call())).fold(Ok(()), Result::and))
        }
        None => Ok(()),
    };
    accepted(managed).and_then(|()| run(operations)).and(managed)
}

/// Ends a group and does none of its work. We have no estimate of its time.
pub fn simulate_end() -> Result {
    leave()?;
    Err(Error::INVALID_USAGE.told("ncclGroupSimulateEnd is not supported; the group's work is dropped, as it asks"))
}

/// A call that is still in progress has not failed.
pub fn accepted(outcome: Result) -> Result {
    if outcome == Err(Error::IN_PROGRESS) { Ok(()) } else { outcome }
}

pub fn in_rccls_group(rccl: &Rccl, calls: impl FnOnce() -> Result) -> Result {
    // SAFETY: no pointers.
    unsafe { rccl.group_start() }?;
    let made = calls();
    // SAFETY: what the calls named is still valid.
    let ended = unsafe { rccl.group_end() };
    made.and_then(|()| Ok(ended?))
}

/// Runs a call that a group may hold. If it fails, so does the group.
pub fn noting_failure(call: impl FnOnce() -> Result) -> Result {
    let outcome = call();
    if let Err(error) = accepted(outcome) {
        with_open(|group| group.failure.get_or_insert(error).0);
    }
    outcome
}

/// Makes a call of RCCL's now, or when the group ends.
pub fn manage(rccl: &'static Rccl, call: impl FnOnce() -> Result + 'static) -> Result {
    if !is_open() {
        return call();
    }
    with_open(|group| group.calls.push((rccl, Box::new(call))));
    Ok(())
}

/// Queues an operation now, or when the group ends.
pub fn add(operation: Operation) -> Result {
    if !is_open() {
        return if operation.is_alone() { alone::run(&[operation]) } else { forward::run([operation]) };
    }
    with_open(|group| group.operations.push(operation));
    Ok(())
}

fn run(mut operations: Vec<Operation>) -> Result {
    if operations.iter().any(Operation::is_alone) {
        alone::run(&operations.extract_if(.., |operation| operation.is_alone()).collect::<Vec<_>>())?;
    }
    forward::run(operations)
}
