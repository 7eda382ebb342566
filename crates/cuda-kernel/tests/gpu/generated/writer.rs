//! Writes random programs that are hard on the removal of checks and on the placing of barriers.

use std::fmt::Write;

use test_support::Random;

struct Writer {
    random: Random,
    text: String,
    /// The variables of type `usize` in scope.
    numbers: Vec<String>,
    names: usize,
    loops: usize,
}

/// Rust source that defines the kernel `by_thread`, and the table `BY_BLOCK`.
pub(super) fn programs(seed: u64, threads: usize, blocks: usize) -> String {
    let text = format!(
        "// Written by writer.rs, with seed {seed}.\nconst THREAD_PROGRAMS: usize = {threads};\n"
    );
    let mut writer = Writer {
        random: Random::new(seed),
        text,
        numbers: Vec::new(),
        names: 0,
        loops: 0,
    };
    (0..threads).for_each(|number| writer.thread_program(number));
    (0..blocks).for_each(|number| writer.block_program(number));
    let arms: String = (0..threads)
        .map(|k| format!("{k} => thread{k}(x, a, b, out), "))
        .collect();
    let table: String = (0..blocks)
        .map(|k| {
            format!("(|on, domain, all| block{k}::launch(on, domain, all), block{k}::source), ")
        })
        .collect();
    writer.text
        + "#[kernel]\nfn by_thread(_: Thread, which: usize, x: &[u32], a: usize, b: usize, out: &mut [u32]) {\n"
        + &format!(
            "    out[0] = match which {{ {arms}_ => 0 }};\n}}\nconst BY_BLOCK: &[BlockProgram] = &[{table}];\n"
        )
}

impl Writer {
    fn below(&mut self, end: usize) -> usize {
        self.random.index(0..end)
    }

    fn pick<'a>(&mut self, options: &[&'a str]) -> &'a str {
        options[self.below(options.len())]
    }

    fn line(&mut self, depth: usize, text: &str) {
        _ = writeln!(self.text, "{}{text}", "    ".repeat(depth));
    }

    fn variable(&mut self) -> String {
        // The latest are the likeliest.
        let k = self
            .below(self.numbers.len())
            .max(self.below(self.numbers.len()));
        self.numbers[k].clone()
    }

    fn number(&mut self, depth: usize) -> String {
        if depth == 0 {
            return if self.below(4) == 0 {
                format!("{}usize", self.below(9))
            } else {
                self.variable()
            };
        }
        let (a, b, small) = (self.number(depth - 1), self.number(0), self.below(8) + 1);
        match self.below(16) {
            0..=2 => format!("{a}.wrapping_add({b})"),
            3 => format!("{a}.wrapping_mul({b})"),
            4 => format!("{a}.wrapping_sub({b})"),
            5 => format!("({a} + {small})"),
            6 => format!("({a} - {b})"),
            7 => format!("({a} % ({b} | 1))"),
            8 => format!("({a} / {small})"),
            9 => format!("{a}.{}({b})", self.pick(&["min", "max", "saturating_sub"])),
            10 => format!("({a} {} {small})", self.pick(&["&", ">>", "%", "^"])),
            11 => format!(
                "({a} as {} as usize)",
                self.pick(&["u8", "i8", "i32", "u32"])
            ),
            12 => format!("(({a} as i16 as i32 - {small}).abs() as usize)"),
            13 => format!("(x[{a}] as usize)"),
            14 => format!("(if {a} < {b} {{ {b} }} else {{ {small} }})"),
            _ => a,
        }
    }

    fn condition(&mut self, a: &str, b: &str) -> String {
        let test = format!(
            "{a} {} {b}",
            self.pick(&["<", "<", "<", "<=", "!=", ">=", ">", "=="])
        );
        let (c, d) = (self.variable(), self.number(1));
        match self.below(6) {
            0 => format!("{test} && {c} < {d}"),
            1 => format!("!({test}) || {c} >= {d}"),
            _ => test,
        }
    }

    fn access(&mut self, depth: usize, slice: &str, index: &str) {
        let text = match slice != "x" && self.below(2) == 0 {
            true => format!("{slice}[{index}] = sum;"),
            false => format!("sum = mix(sum, {slice}[{index}]);"),
        };
        self.line(depth, &text);
    }

    fn thread_statements(&mut self, depth: usize, count: usize) {
        let outer = self.numbers.len();
        for _ in 0..count {
            self.names += 1;
            let (name, slice) = (
                format!("v{}", self.names),
                self.pick(&["x", "x", "out", "local"]),
            );
            let (size, len) = (self.below(3), format!("{slice}.len()"));
            let (value, other) = (self.number(size), self.variable());
            match self.below(if depth < 3 { 10 } else { 6 }) {
                0 | 1 => self.access(depth, slice, &value),
                2 => {
                    self.line(depth, &format!("let {name} = {value};"));
                    self.numbers.push(name);
                }
                3 => self.line(depth, &format!("m = {value};")),
                4 => {
                    let ways = if self.loops > 0 { &["break", "continue", "return sum"][..] } else { &["return sum"] };
                    let (test, way) = (self.condition(&len, &other), self.pick(ways));
                    self.line(depth, &format!("if {test} {{ {way}; }}"));
                }
                5 => self.line(depth, &format!("if let Some(part) = {slice}.get({value}..={other}) {{ sum = mix(sum, part[{size}]); }}")),
                // A guard that is right, or nearly.
                6 | 7 => {
                    let bound = [len.clone(), format!("{other}.min({len})"), other][size].clone();
                    let (test, nudge) = (self.condition(&value, &bound), self.pick(&["", "", ".wrapping_add(1)", ".wrapping_sub(1)"]));
                    self.line(depth, &format!("if {test} {{"));
                    self.access(depth + 1, slice, &format!("{value}{nudge}"));
                    self.line(depth, "} else {");
                    self.thread_statements(depth + 1, 1);
                    self.line(depth, "}");
                }
                _ => {
                    let range = match self.below(5) {
                        0 => format!("({other}..{len})"),
                        1 => format!("(0..={value}.min({len}))"),
                        2 => format!("({other}..{other}.saturating_add(3))"),
                        _ => format!("(0..{value} % 9)"),
                    };
                    let adaptor = self.pick(&["", "", "", ".rev()", ".step_by(2)", ".skip(1)"]);
                    let head = match self.below(6) {
                        0 => format!("let mut next = {other}; while next < {len} {{ let {name} = next; next += 1; sum ^= ({name} - {other}) as u32;"),
                        1 => format!("let mut next = {len}; for _ in 0..{value} % 16 {{ next = next.wrapping_sub(1); let {name} = next;"),
                        _ => format!("for {name} in {range}{adaptor} {{"),
                    };
                    self.line(depth, &head);
                    let (scale, offset) = (self.number(0), self.number(0));
                    let index = [name.clone(), format!("{name}.wrapping_mul({scale}).wrapping_add({offset})"), format!("x[{name}] as usize"), format!("{offset} + {name}")];
                    let form = self.below(index.len());
                    self.access(depth + 1, slice, &index[form]);
                    self.numbers.push(name);
                    self.loops += 1;
                    let more = self.below(2);
                    self.thread_statements(depth + 1, more);
                    self.loops -= 1;
                    self.numbers.pop();
                    self.line(depth, "}");
                }
            }
        }
        self.numbers.truncate(outer);
    }

    fn thread_program(&mut self, number: usize) {
        self.line(0, &format!("#[device]\nfn thread{number}(x: &[u32], a: usize, b: usize, out: &mut [u32]) -> u32 {{"));
        self.line(1, "let (mut sum, mut m, mut local) = (1u32, b, [7u32; 9]);");
        self.numbers = ["x.len()", "m", "b", "a"].map(String::from).into();
        self.thread_statements(1, 3);
        self.line(1, "mix(sum, local[m % 9])\n}");
    }

    fn block_statements(&mut self, depth: usize, count: usize) {
        for _ in 0..count {
            let arrays = ["p", "q", "out"];
            let (first, odd, at) = (self.below(3), 2 * self.below(20) + 1, self.below(64));
            let (to, from) = (arrays[first], arrays[(first + 1 + self.below(2)) % 3]);
            let far = format!("{from}[(t.rank() * {odd} + {at}) % 64]");
            let text = match self.below(if depth < 3 { 14 } else { 11 }) {
                0..=2 => format!(
                    "block.each({to}.by_position(), |t, slot| *slot = mix(mix(*slot, own[t]), {far}));"
                ),
                3 => format!("block.each(&mut own, |t, own| *own = mix(*own, {far}));"),
                4 => format!("all = mix(all, {from}[{at}]);"),
                5 => format!("{to}[all as usize % 64] = mix({to}[{at}], all);"),
                6 => format!("own = block.shuffle_xor(&own, {at});"),
                7 => format!("block.threads(|t| counts[t.rank() % 2].fetch_add({far}));"),
                8 => format!("all = mix(all, counts[{}].load());", at % 2),
                9 => format!(
                    "block.each({to}.by_warp(), |t, slot| *slot ^= x[{far} as usize % 64]);"
                ),
                10 if self.loops > 0 => format!(
                    "if all % 3 == 0 {{ {}; }}",
                    self.pick(&["break", "continue"])
                ),
                10 => format!(
                    "block.each(&mut own, |t, own| *own ^= counts[{}].load());",
                    at % 2
                ),
                11 => {
                    self.line(depth, "if all % 2 == 0 {");
                    self.block_statements(depth + 1, 2);
                    self.line(depth, "} else {");
                    self.block_statements(depth + 1, at % 2);
                    "}".into()
                }
                _ => {
                    self.line(depth, "for _ in 0..all % 4 {");
                    self.loops += 1;
                    self.block_statements(depth + 1, 3);
                    self.loops -= 1;
                    "}".into()
                }
            };
            self.line(depth, &text);
        }
    }

    fn block_program(&mut self, number: usize) {
        self.line(0, &format!("#[kernel]\nfn block{number}(block: &mut Block<64>, seed: u32, x: &[u32], out: &mut [u32]) {{"));
        self.line(1, "let (mut p, mut q, counts) = (block.shared([1u32; 64]), block.shared([2u32; 64]), block.shared_atomics([0u32; 2]));");
        self.line(1, "let (mut all, mut own) = (mix(seed, block.index() as u32), block.threads(|t| mix(seed, t.index() as u32)));");
        self.block_statements(1, 7);
        self.line(1, "block.each(out.by_position(), |t, slot| *slot ^= mix(mix(p[63 - t.rank()], q[t.rank() ^ 33]), own[t] ^ all));\n}");
    }
}
