//! Parses, verifies, optimises and compiles a module, through the few functions of LLVM's C API that
//! this takes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null_mut;

use crate::protocol::{Effort, Output, Request};

const TRIPLE: &CStr = c"amdgcn-amd-amdhsa";

// Values of the C API's enumerations.
const POSITION_INDEPENDENT: c_int = 2;
const DEFAULT_CODE_MODEL: c_int = 0;
const VERIFIER_RETURNS_STATUS: c_int = 2;
const SEVERITY_ERROR: c_int = 0;
const ASSEMBLY_FILE: c_int = 0;
const OBJECT_FILE: c_int = 1;

/// Any of LLVM's opaque `LLVM…Ref` types.
type Ref = *mut c_void;
/// A string that `LLVMDisposeMessage` frees.
type Text = *mut c_char;

unsafe extern "C" {
    safe fn LLVMInitializeAMDGPUTargetInfo();
    safe fn LLVMInitializeAMDGPUTarget();
    safe fn LLVMInitializeAMDGPUTargetMC();
    safe fn LLVMInitializeAMDGPUAsmPrinter();
    safe fn LLVMInitializeAMDGPUAsmParser();
    safe fn cuprite_mend_llvm();
    safe fn LLVMContextCreate() -> Ref;
    safe fn LLVMCreatePassBuilderOptions() -> Ref;
    fn cuprite_set_options(words: *const *const c_char, count: usize);
    fn cuprite_hide_approximations(module: Ref);
    fn cuprite_cut_before_optimising(module: Ref);
    fn cuprite_cut_after_optimising(module: Ref);
    fn LLVMContextDispose(context: Ref);
    fn LLVMContextSetDiagnosticHandler(context: Ref, handler: extern "C" fn(Ref, Ref), data: Ref);
    fn LLVMContextSetDiscardValueNames(context: Ref, discard: c_int);
    fn LLVMGetDiagInfoSeverity(diagnostic: Ref) -> c_int;
    fn LLVMGetDiagInfoDescription(diagnostic: Ref) -> Text;
    fn LLVMDisposeMessage(text: Text);
    fn LLVMGetErrorMessage(error: Ref) -> Text;
    fn LLVMDisposeErrorMessage(text: Text);
    fn LLVMGetTargetFromTriple(triple: *const c_char, target: *mut Ref, error: *mut Text) -> c_int;
    fn LLVMCreateTargetMachine(
        target: Ref,
        triple: *const c_char,
        cpu: *const c_char,
        features: *const c_char,
        level: c_int,
        relocation: c_int,
        code_model: c_int,
    ) -> Ref;
    fn LLVMDisposeTargetMachine(machine: Ref);
    fn LLVMSetTargetMachineAsmVerbosity(machine: Ref, verbose: c_int);
    fn LLVMCreateTargetDataLayout(machine: Ref) -> Ref;
    fn LLVMCopyStringRepOfTargetData(layout: Ref) -> Text;
    fn LLVMDisposeTargetData(layout: Ref);
    fn LLVMCreateMemoryBufferWithMemoryRangeCopy(
        data: *const u8,
        length: usize,
        name: *const c_char,
    ) -> Ref;
    fn LLVMGetBufferStart(buffer: Ref) -> *const u8;
    fn LLVMGetBufferSize(buffer: Ref) -> usize;
    fn LLVMDisposeMemoryBuffer(buffer: Ref);
    fn LLVMParseIRInContext2(context: Ref, text: Ref, module: *mut Ref, error: *mut Text) -> c_int;
    fn LLVMVerifyModule(module: Ref, action: c_int, error: *mut Text) -> c_int;
    fn LLVMPrintModuleToString(module: Ref) -> Text;
    fn LLVMPassBuilderOptionsSetLoopVectorization(options: Ref, enabled: c_int);
    fn LLVMPassBuilderOptionsSetSLPVectorization(options: Ref, enabled: c_int);
    fn LLVMDisposePassBuilderOptions(options: Ref);
    fn LLVMRunPasses(module: Ref, passes: *const c_char, machine: Ref, options: Ref) -> Ref;
    fn LLVMTargetMachineEmitToMemoryBuffer(
        machine: Ref,
        module: Ref,
        file_type: c_int,
        error: *mut Text,
        buffer: *mut Ref,
    ) -> c_int;
}

/// An LLVM object and the function that frees it.
struct Owned(Ref, unsafe extern "C" fn(Ref));

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: each `Owned` is made from a new object and the disposer of its type.
        unsafe { self.1(self.0) }
    }
}

thread_local! {
    /// The errors that LLVM has reported through the context, for the module in hand.
    static ERRORS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// Without a handler, LLVM exits at the first error.
extern "C" fn note_diagnostic(diagnostic: Ref, _: Ref) {
    // SAFETY: LLVM passes a live diagnostic, and the description is ours to free.
    unsafe {
        if LLVMGetDiagInfoSeverity(diagnostic) == SEVERITY_ERROR {
            let description = take_text(LLVMGetDiagInfoDescription(diagnostic));
            ERRORS.with_borrow_mut(|errors| errors.push(description));
        }
    }
}

/// # Safety
/// `text` is null, or a message from LLVM that nothing else frees.
unsafe fn take_text(text: Text) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: by the contract, and the copy is made before the message is freed.
    unsafe {
        let copy = CStr::from_ptr(text).to_string_lossy().trim_end().to_owned();
        LLVMDisposeMessage(text);
        copy
    }
}

/// Runs a call that returns nonzero on failure and explains itself through a message.
///
/// # Safety
/// `call` stores nothing in its argument but a message for the caller to free.
unsafe fn checked(call: impl FnOnce(*mut Text) -> c_int) -> Result<(), String> {
    let mut message = null_mut();
    let failed = call(&mut message) != 0;
    // SAFETY: by the contract.
    let message = unsafe { take_text(message) };
    if failed { Err(message) } else { Ok(()) }
}

fn set_options(options: &[CString]) {
    let options = options.iter().map(|option| option.as_ptr());
    let words: Vec<_> = [c"cuprite-worker".as_ptr()].into_iter().chain(options).collect();
    // SAFETY: the words are C strings, which outlive the call, and only this thread uses LLVM.
    unsafe { cuprite_set_options(words.as_ptr(), words.len()) };
}

/// Keeps one target machine for each GPU and effort, since making one costs as much as a small kernel.
pub struct Compiler {
    machines: HashMap<(String, Effort), Machine>,
}

impl Compiler {
    pub fn new() -> Self {
        LLVMInitializeAMDGPUTargetInfo();
        LLVMInitializeAMDGPUTarget();
        LLVMInitializeAMDGPUTargetMC();
        LLVMInitializeAMDGPUAsmPrinter();
        LLVMInitializeAMDGPUAsmParser();
        cuprite_mend_llvm();
        Self { machines: HashMap::new() }
    }

    /// For [`Output::Object`], the result is still to be linked.
    pub fn compile(&mut self, request: &Request) -> Result<Vec<u8>, String> {
        let machine = match self.machines.entry((request.gpu.clone(), request.effort)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Machine::new(&request.gpu, request.effort)?),
        };
        set_options(&request.effort.options(&request.ir));
        let result = machine.compile(&request.ir, request.output);
        let errors = ERRORS.take();
        if errors.is_empty() { result } else { Err(errors.join("; ")) }
    }
}

struct Machine {
    machine: Owned,
    effort: Effort,
    /// The triple and data layout as IR. The parser needs them before it meets an `alloca`; they take
    /// no line of their own, so that an error's line number is that of the request.
    header: String,
}

impl Machine {
    fn new(gpu: &str, effort: Effort) -> Result<Self, String> {
        let gpu = CString::new(gpu).map_err(|error| error.to_string())?;
        // SAFETY: the strings outlive the calls, and each object is used only after it was made.
        unsafe {
            let mut target = null_mut();
            checked(|error| LLVMGetTargetFromTriple(TRIPLE.as_ptr(), &mut target, error))?;
            let machine = LLVMCreateTargetMachine(
                target,
                TRIPLE.as_ptr(),
                gpu.as_ptr(),
                c"".as_ptr(),
                effort.level(),
                POSITION_INDEPENDENT,
                DEFAULT_CODE_MODEL,
            );
            LLVMSetTargetMachineAsmVerbosity(machine, 1);
            let layout = Owned(LLVMCreateTargetDataLayout(machine), LLVMDisposeTargetData);
            let layout = take_text(LLVMCopyStringRepOfTargetData(layout.0));
            let header = format!("target triple = {TRIPLE:?} target datalayout = {layout:?} ");
            Ok(Self { machine: Owned(machine, LLVMDisposeTargetMachine), effort, header })
        }
    }

    fn compile(&self, ir: &str, output: Output) -> Result<Vec<u8>, String> {
        let context = Owned(LLVMContextCreate(), LLVMContextDispose);
        let text = [&self.header, ir].concat();
        // SAFETY: the context owns the module and outlives every use of it; the other pointers are to
        // live locals.
        unsafe {
            LLVMContextSetDiagnosticHandler(context.0, note_diagnostic, null_mut());
            let name = c"kernel".as_ptr();
            let text = LLVMCreateMemoryBufferWithMemoryRangeCopy(text.as_ptr(), text.len(), name);
            let text = Owned(text, LLVMDisposeMemoryBuffer);
            let mut module = null_mut();
            checked(|error| LLVMParseIRInContext2(context.0, text.0, &mut module, error))?;
            checked(|error| LLVMVerifyModule(module, VERIFIER_RETURNS_STATUS, error))?;
            // The parser needs names, but the passes would only spend time making new ones.
            LLVMContextSetDiscardValueNames(context.0, 1);
            if output != Output::Verdict {
                self.optimise(module)?;
            }
            match output {
                Output::Verdict => Ok(Vec::new()),
                Output::Object => self.emit(module, OBJECT_FILE),
                Output::Assembly => self.emit(module, ASSEMBLY_FILE),
                Output::OptimisedIr => Ok(take_text(LLVMPrintModuleToString(module)).into_bytes()),
            }
        }
    }

    /// # Safety
    /// `module` is a live, verified module.
    unsafe fn optimise(&self, module: Ref) -> Result<(), String> {
        let options = Owned(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
        // SAFETY: by the contract; an error's message is copied before it is freed.
        unsafe {
            // As clang sets them for HIP at -O3.
            LLVMPassBuilderOptionsSetLoopVectorization(options.0, 1);
            LLVMPassBuilderOptionsSetSLPVectorization(options.0, 1);
            cuprite_hide_approximations(module);
            cuprite_cut_before_optimising(module);
            let passes = self.effort.pipeline().as_ptr();
            let error = LLVMRunPasses(module, passes, self.machine.0, options.0);
            if error.is_null() {
                cuprite_cut_after_optimising(module);
                return Ok(());
            }
            let message = LLVMGetErrorMessage(error);
            let copy = CStr::from_ptr(message).to_string_lossy().into_owned();
            LLVMDisposeErrorMessage(message);
            Err(copy)
        }
    }

    /// # Safety
    /// `module` is a live, verified module.
    unsafe fn emit(&self, module: Ref, file_type: c_int) -> Result<Vec<u8>, String> {
        let (machine, mut buffer) = (self.machine.0, null_mut());
        // SAFETY: by the contract; the buffer's bytes are copied before it is freed.
        unsafe {
            checked(|error| {
                LLVMTargetMachineEmitToMemoryBuffer(machine, module, file_type, error, &mut buffer)
            })?;
            let buffer = Owned(buffer, LLVMDisposeMemoryBuffer);
            let (start, size) = (LLVMGetBufferStart(buffer.0), LLVMGetBufferSize(buffer.0));
            Ok(std::slice::from_raw_parts(start, size).to_vec())
        }
    }
}
