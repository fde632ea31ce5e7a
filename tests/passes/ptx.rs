//! Writes a program as PTX, in the style of nvcc.

use ptx_translate::pipeline::SCHEDULE_ALL_LANES;

use crate::program::*;

const ROW_BYTES: u32 = size_of::<Row>() as u32;

const REGISTERS: &str = "
    .reg .b32 %r<8>, %a, %b, %value, %other, %thread, %shared, %left<5>, %members<5>;
    .reg .b64 %data, %global, %depot, %parameter, %passed, %address, %second, %offset, %end;
    .reg .pred %p, %q;";

/// The text of a kernel, with the lane scheduler forced on.
pub fn all_scheduled(text: &str) -> String {
    let body = text.find(".entry").and_then(|entry| Some(entry + text[entry..].find('{')? + 1));
    let (head, body) = text.split_at(body.unwrap());
    format!("{head} .pragma \"{SCHEDULE_ALL_LANES}\"; {body}")
}

pub fn text(program: &Program) -> String {
    let mut writer = Writer { text: String::new(), labels: 0, depth: 0, program, in_kernel: false };
    writer.add(".version 7.8\n.target sm_80\n.address_size 64");
    program.functions.iter().enumerate().for_each(|(number, body)| writer.function(number, body));
    writer.kernel();
    writer.text
}

struct Writer<'a> {
    program: &'a Program,
    text: String,
    labels: u32,
    /// Which `%left` counts this loop's trips, and which `%members` has the lanes that are here.
    depth: usize,
    in_kernel: bool,
}

macro_rules! ptx {
    ($writer:ident, $($format:tt)*) => {{
        let line = format!($($format)*);
        $writer.add(&line)
    }};
}

impl Writer<'_> {
    fn add(&mut self, line: &str) {
        self.text += line;
        self.text.push('\n');
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        format!("L{}", self.labels)
    }

    fn function(&mut self, number: usize, body: &[Statement]) {
        ptx!(self, ".func (.param .b32 result) f{number}(.param .b32 argument, .param .b64 row)");
        ptx!(self, "{{ {REGISTERS}\nld.param.b32 %a, [argument]; ld.param.b64 %passed, [row];");
        (0..WORDS).for_each(|at| ptx!(self, "add.u32 %r{at}, %a, {at};"));
        self.statements(body);
        self.add("end:");
        (1..WORDS).for_each(|at| ptx!(self, "xor.b32 %r0, %r0, %r{at};"));
        self.add("st.param.b32 [result], %r0; ret; }");
    }

    fn kernel(&mut self) {
        let threads = self.program.threads() as u32;
        let (rows, pair) = (threads * ROW_BYTES, 2 * ROW_BYTES);
        ptx!(
            self,
            ".entry k(.param .b64 data, .param .align 8 .b8 parameter[{ROW_BYTES}]) {{ {REGISTERS}
            .local .align 8 .b8 depot[3 * {ROW_BYTES}], spill[8];
            .shared .align 8 .b8 rows[{rows}], exchange[4 * {threads}];
            mov.u32 %thread, %tid.z;
            mov.u32 %a, %ntid.y; mov.u32 %b, %tid.y; mad.lo.u32 %thread, %thread, %a, %b;
            mov.u32 %a, %ntid.x; mov.u32 %b, %tid.x; mad.lo.u32 %thread, %thread, %a, %b;
            mov.u32 %a, %ctaid.x; mad.lo.u32 %a, %a, {threads}, %thread;
            ld.param.b64 %data, [data]; cvta.to.global.u64 %data, %data;
            mad.wide.u32 %data, %a, {pair}, %data; add.s64 %global, %data, {ROW_BYTES};
            mov.u32 %shared, rows; mad.lo.u32 %shared, %thread, {ROW_BYTES}, %shared;
            mov.u64 %depot, depot; mov.u64 %parameter, parameter; mov.b32 %members0, -1;"
        );
        let offsets = || (0..WORDS).zip((0..ROW_BYTES).step_by(4));
        for (at, offset) in offsets() {
            ptx!(
                self,
                "ld.global.b32 %r{at}, [%data+{offset}];
                st.shared.b32 [%shared+{offset}], %r{at}; st.local.b32 [%depot+{offset}], %r{at};
                ld.global.b32 %a, [%global+{offset}]; st.local.b32 [%depot+{}], %a;
                ld.param.b32 %a, [parameter+{offset}]; st.local.b32 [%depot+{}], %a;",
                ROW_BYTES + offset,
                pair + offset
            );
        }
        self.in_kernel = true;
        self.statements(&self.program.kernel);
        self.add("end:");
        offsets().for_each(|(at, offset)| ptx!(self, "st.global.b32 [%data+{offset}], %r{at};"));
        self.add("ret; }");
    }

    fn read(&mut self, register: &str, source: Source) {
        let source = match source {
            Source::Register(register) => &format!("%r{register}"),
            Source::Number(number) => &number.to_string(),
            Source::Lane => "%laneid",
            Source::ThreadX => "%tid.x",
            Source::ThreadY => "%tid.y",
            Source::BlockWidth => "%ntid.x",
            Source::Block => "%ctaid.x",
        };
        ptx!(self, "mov.u32 {register}, {source};");
    }

    /// Sets `%p`.
    fn test(&mut self, condition: &Condition) {
        let Condition { source, mask, compare: (compare, _), number } = *condition;
        self.read("%a", source);
        ptx!(self, "and.b32 %a, %a, {mask}; setp.{compare} %p, %a, {number};");
    }

    /// Puts a row's address in `register`, and gives its state space.
    fn row(&mut self, register: &str, memory: Memory) -> &'static str {
        let (space, instruction, base) = match memory {
            Memory::Global => (".global", "mov.u64", "%global".into()),
            Memory::Shared => (".shared", "cvt.u64.u32", "%shared".into()),
            Memory::Local(at) => (".local", "add.u64", format!("%depot, {at} * {ROW_BYTES}")),
            Memory::Copy => (".local", "add.u64", format!("%depot, 2 * {ROW_BYTES}")),
            Memory::Parameter => (".param", "mov.u64", "%parameter".into()),
            Memory::Passed => ("", "mov.u64", "%passed".into()),
        };
        ptx!(self, "{instruction} {register}, {base};");
        space
    }

    fn generic_row(&mut self, register: &str, memory: Memory) {
        match self.row(register, memory) {
            "" => {}
            space => ptx!(self, "cvta{space}.u64 {register}, {register};"),
        }
    }

    /// Sets `%address`, and gives the modifiers of an access.
    fn locate(&mut self, place: &Place) -> String {
        let mut space = "";
        match place.route {
            Route::Direct => space = self.row("%address", place.memory),
            _ => self.generic_row("%address", place.memory),
        }
        match &place.route {
            Route::Spilled => {
                self.add("st.local.b64 [spill], %address; ld.local.b64 %address, [spill];")
            }
            Route::Or(other, condition) => {
                self.generic_row("%second", *other);
                self.test(condition);
                self.add("selp.b64 %address, %second, %address, %p;");
            }
            _ => {}
        }
        let bytes = place.bytes;
        self.read("%a", place.index);
        ptx!(self, "and.b32 %a, %a, {}; mul.wide.u32 %offset, %a, {bytes};", ROW_BYTES / bytes - 1);
        self.add("add.s64 %address, %address, %offset;");
        if bytes == 8 { format!("{space}.v2.u32") } else { format!("{space}.u{}", 8 * bytes) }
    }

    fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            if let Some(register) = self.statement(statement) {
                ptx!(self, "mad.lo.u32 %r{register}, %r{register}, 33, %value;");
            }
        }
    }

    fn nested(&mut self, statements: &[Statement]) {
        self.depth += 1;
        self.statements(statements);
        self.depth -= 1;
    }

    /// Keeps track of the members, in a program whose threads work together.
    fn regroup(&mut self, instruction: &str) {
        if self.in_kernel && self.program.cooperates {
            self.add(instruction);
        }
    }

    fn make(&mut self, crowd: Crowd) {
        for at in 0..crowd.words {
            let [a, b] = Crowd::sources(at);
            ptx!(
                self,
                "xor.b32 %a, %r{a}, {at}; or.b32 %b, %r{b}, 1; mul.lo.u32 %word{at}, %a, %b;"
            );
        }
        for at in 0..crowd.predicates {
            let [a, b] = Crowd::sources(at);
            ptx!(self, "mul.lo.u32 %a, %r{a}, {}; setp.lt.u32 %flag{at}, %a, %r{b};", 2 * at + 3);
        }
    }

    /// Sets `%value`.
    fn sum_of(&mut self, crowd: Crowd) {
        let words = (0..crowd.words).map(|at| format!("mov.b32 %a, %word{at};"));
        let flags = (0..crowd.predicates).map(|at| format!("selp.b32 %a, {at}, 1000, %flag{at};"));
        self.add("mov.b32 %value, 0;");
        for term in words.chain(flags) {
            ptx!(
                self,
                "{term} shf.l.wrap.b32 %value, %value, %value, 5; xor.b32 %value, %value, %a;"
            );
        }
    }

    /// If the statement has a result, it is in `%value`, and this gives its register.
    fn statement(&mut self, statement: &Statement) -> Option<Register> {
        let [members, inner] = [0, 1].map(|deeper| format!("%members{}", self.depth + deeper));
        match *statement {
            Statement::Compute(register, (mnemonic, _), [a, b]) => {
                self.read("%a", a);
                self.read("%b", b);
                ptx!(self, "{mnemonic} %value, %a, %b;");
                Some(register)
            }
            Statement::Load(register, ref place) => {
                match (self.locate(place), place.bytes) {
                    (how, 8) => {
                        ptx!(self, "ld{how} {{%a, %b}}, [%address]; sub.u32 %value, %a, %b;")
                    }
                    (how, _) => ptx!(self, "ld{how} %value, [%address];"),
                }
                Some(register)
            }
            Statement::Store(ref place, source) => {
                self.read("%value", source);
                match (self.locate(place), place.bytes) {
                    (how, 8) => {
                        ptx!(self, "not.b32 %b, %value; st{how} [%address], {{%value, %b}};")
                    }
                    (how, _) => ptx!(self, "st{how} [%address], %value;"),
                }
                None
            }
            Statement::Walk(register, memory, last) => {
                let (space, again) = (self.row("%address", memory), self.label());
                self.read("%a", last);
                ptx!(
                    self,
                    "and.b32 %a, %a, {WORDS} - 1; mad.wide.u32 %end, %a, 4, %address;
                    mov.b32 %value, 0;
                    {again}: ld{space}.u32 %a, [%address]; add.u32 %value, %value, %a;
                    setp.ne.u64 %p, %address, %end; add.s64 %address, %address, 4; @%p bra {again};"
                );
                Some(register)
            }
            Statement::If(ref condition, [ref then, ref otherwise]) => {
                let (other, after) = (self.label(), self.label());
                self.test(condition);
                self.regroup(&format!("vote.sync.ballot.b32 {inner}, %p, {members};"));
                ptx!(self, "@!%p bra {other};");
                self.nested(then);
                ptx!(self, "bra {after};\n{other}:");
                self.regroup(&format!("xor.b32 {inner}, {inner}, {members};"));
                self.nested(otherwise);
                ptx!(self, "{after}:");
                None
            }
            Statement::Loop(repeats, ref body, ref leaves) => {
                let (again, left) = (self.label(), format!("%left{}", self.depth));
                self.read(&left, repeats);
                self.regroup(&format!("mov.b32 {inner}, {members};"));
                ptx!(self, "and.b32 {left}, {left}, 3;\n{again}:");
                self.nested(body);
                self.test(leaves);
                ptx!(self, "setp.ne.and.u32 %q, {left}, 0, !%p; sub.u32 {left}, {left}, 1;");
                self.regroup(&format!("vote.sync.ballot.b32 {inner}, %q, {inner};"));
                ptx!(self, "@%q bra {again};");
                None
            }
            Statement::Call(register, function, argument, memory) => {
                self.read("%a", argument);
                self.generic_row("%address", memory);
                ptx!(
                    self,
                    "{{ .param .b32 given, taken; .param .b64 pointer;
                    st.param.b32 [given], %a; st.param.b64 [pointer], %address;
                    call (taken), f{function}, (given, pointer); ld.param.b32 %value, [taken]; }}"
                );
                Some(register)
            }
            Statement::Return(ref condition) => {
                self.test(condition);
                self.add("@%p bra end;");
                None
            }
            Statement::Ballot(register, ref vote) => {
                self.test(vote);
                ptx!(self, "vote.sync.ballot.b32 %value, %p, {members};");
                Some(register)
            }
            Statement::Sum(register, term) => {
                self.read("%a", term);
                ptx!(self, "redux.sync.add.u32 %value, %a, {members};");
                Some(register)
            }
            Statement::Broadcast(register, source) => {
                ptx!(
                    self,
                    "brev.b32 %a, {members}; clz.b32 %a, %a;
                    shfl.sync.idx.b32 %value, %r{source}, %a, 31, {members};"
                );
                Some(register)
            }
            Statement::Stagger(register, early) => {
                self.read("%a", early);
                self.add("and.b32 %a, %a, 3; mov.b32 %b, 0; mov.b32 %value, 0;");
                for (end, vote) in [("%a", "%q"), ("4", "!%q")] {
                    let (again, after) = (self.label(), self.label());
                    ptx!(
                        self,
                        "{again}: setp.lt.u32 %q, %b, {end}; @!%q bra {after};
                        vote.sync.ballot.b32 %other, {vote}, {members};
                        add.u32 %value, %value, %other; add.u32 %b, %b, 1; bra {again};\n{after}:"
                    );
                }
                Some(register)
            }
            Statement::Crowded(register, crowd, ref body) => {
                let (again, first) = (self.label(), self.label());
                let Crowd { words, predicates } = crowd;
                ptx!(
                    self,
                    "{{ .reg .b32 %trip, %word<{words}>; .reg .pred %flag<{predicates}>;
                    mov.b32 %trip, 0;\n{again}: .pragma \"nounroll\";"
                );
                ptx!(self, "setp.eq.u32 %p, %trip, 0; @%p bra {first};");
                self.sum_of(crowd);
                ptx!(self, "mad.lo.u32 %r{register}, %r{register}, 33, %value;\n{first}:");
                self.make(crowd);
                self.statements(body);
                ptx!(self, "add.u32 %trip, %trip, 1; setp.lt.u32 %p, %trip, {};", Crowd::TRIPS);
                ptx!(self, "@%p bra {again}; }}");
                None
            }
            Statement::Shuffle { register, mode, by, width, ref split } => {
                let (mode, clamp) = match mode {
                    Shuffle::Up => ("up", 0),
                    Shuffle::Down => ("down", 31),
                    Shuffle::Butterfly => ("bfly", 31),
                    Shuffle::Index => ("idx", 31),
                };
                let control = ((WARP as u32 - width) << 8) | clamp;
                let shuffle =
                    format!("shfl.sync.{mode}.b32 %value, %r{register}, %b, {control}, -1;");
                self.read("%b", by);
                let (other, after) = (self.label(), self.label());
                if let Some(condition) = split {
                    self.test(condition);
                    ptx!(self, "@%p bra {other}; {shuffle} bra {after};");
                }
                ptx!(self, "{other}: {shuffle}\n{after}:");
                Some(register)
            }
            Statement::Exchange(register, distance) => {
                ptx!(
                    self,
                    "mov.u32 %other, exchange; mad.lo.u32 %a, %thread, 4, %other;
                    st.shared.b32 [%a], %r{register}; barrier.sync 0;
                    add.u32 %a, %thread, {distance}; rem.u32 %a, %a, {};
                    mad.lo.u32 %a, %a, 4, %other; ld.shared.b32 %value, [%a]; barrier.sync 0;",
                    self.program.threads()
                );
                Some(register)
            }
        }
    }
}
