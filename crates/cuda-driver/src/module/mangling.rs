//! Reading the symbols that C++ gives to kernels and variables.
//!
//! Such a symbol is namespaces, a name, perhaps template arguments, and then a kernel's parameters,
//! which are not read. Nor is the symbol of a template's member, or of a function's own variable.

use std::fmt;

/// What a symbol is called in the source.
pub(super) struct SourceName<'a> {
    path: Vec<&'a str>,
    /// Those of a template. They are `…` if some are more than numbers, names and pointers.
    arguments: Option<String>,
}

/// The types that have a letter.
const BUILT_IN: [(u8, &str); 15] = [
    (b'a', "signed char"),
    (b'b', "bool"),
    (b'c', "char"),
    (b'd', "double"),
    (b'f', "float"),
    (b'h', "unsigned char"),
    (b'i', "int"),
    (b'j', "unsigned int"),
    (b'l', "long"),
    (b'm', "unsigned long"),
    (b's', "short"),
    (b't', "unsigned short"),
    (b'v', "void"),
    (b'x', "long long"),
    (b'y', "unsigned long long"),
];

impl<'a> SourceName<'a> {
    /// `a::f<int>` for `_ZN1a1fIiEEvT_`.
    pub(super) fn of(symbol: &'a str) -> Option<Self> {
        let mut reader = Reader(symbol.strip_prefix("_Z")?);
        let is_nested = reader.eat('N');
        let path = reader.path(is_nested)?;
        let arguments = match reader.eat('I').then(|| reader.arguments(0)) {
            Some(None) => Some("…".into()),
            _ if is_nested && !reader.eat('E') => return None,
            arguments => arguments.flatten(),
        };
        Some(Self { path, arguments })
    }

    /// Whether `name` is this, with none, some or all of its namespaces, and with or without its
    /// template arguments. A leading `::` asks for all the namespaces.
    pub(super) fn answers_to(&self, name: &str) -> bool {
        let (name, arguments) = name.split_at(name.find('<').unwrap_or(name.len()));
        let squeeze = |text: &str| text.replace(' ', "");
        let own = self
            .arguments
            .as_ref()
            .map(|own| squeeze(&format!("<{own}>")));
        if !arguments.is_empty() && own != Some(squeeze(arguments)) {
            return false;
        }
        match name.strip_prefix("::") {
            Some(name) => name.split("::").eq(self.path.iter().copied()),
            None => self.path.ends_with(&name.split("::").collect::<Vec<_>>()),
        }
    }
}

impl fmt::Display for SourceName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path.join("::"))?;
        self.arguments
            .iter()
            .try_for_each(|arguments| write!(f, "<{arguments}>"))
    }
}

/// A symbol as the source has it, or else as it is.
pub(crate) fn demangle(symbol: &str) -> String {
    SourceName::of(symbol).map_or_else(|| symbol.to_owned(), |name| name.to_string())
}

/// The symbol of the variable `name`, if that is neither `static` nor a template.
pub(super) fn variable_symbol(name: &str) -> String {
    let name = name.strip_prefix("::").unwrap_or(name);
    if !name.contains("::") {
        return name.to_owned();
    }
    let parts = name.split("::").map(|part| format!("{}{part}", part.len()));
    format!("_ZN{}E", parts.collect::<String>())
}

struct Reader<'a>(&'a str);

impl<'a> Reader<'a> {
    fn eat(&mut self, letter: char) -> bool {
        let rest = self.0.strip_prefix(letter);
        self.0 = rest.unwrap_or(self.0);
        rest.is_some()
    }

    fn digits(&mut self) -> &'a str {
        let digits;
        (digits, self.0) = (self.0).split_at(self.0.bytes().take_while(u8::is_ascii_digit).count());
        digits
    }

    /// One name, or as many as there are if they are nested. Each follows its length.
    fn path(&mut self, is_nested: bool) -> Option<Vec<&'a str>> {
        let mut path = Vec::new();
        while is_nested || path.is_empty() {
            // It marks what is `static`.
            self.eat('L');
            let Ok(len) = self.digits().parse() else {
                break;
            };
            let part;
            (part, self.0) = self.0.split_at_checked(len)?;
            // nvcc's names for an unnamed namespace, and for the scope of a file.
            if !part.starts_with("_GLOBAL__N") && !part.starts_with("_INTERNAL_") {
                path.push(part);
            }
        }
        (!path.is_empty()).then_some(path)
    }

    /// A list up to its `E`.
    fn arguments(&mut self, depth: u32) -> Option<String> {
        let mut arguments = Vec::new();
        while !self.eat('E') {
            arguments.push(self.argument(depth + 1)?);
        }
        arguments.retain(|argument| !argument.is_empty());
        Some(arguments.join(", "))
    }

    fn argument(&mut self, depth: u32) -> Option<String> {
        const DEEPEST: u32 = 32;
        let letter = *self.0.as_bytes().first().filter(|_| depth < DEEPEST)?;
        if letter.is_ascii_digit() || letter == b'N' {
            let is_nested = self.eat('N');
            let mut name = self.path(is_nested)?.join("::");
            if self.eat('I') {
                name += &format!("<{}>", self.arguments(depth)?);
            }
            return (!is_nested || self.eat('E')).then_some(name);
        }
        self.0 = self.0.get(1..)?;
        match letter {
            b'J' => self.arguments(depth),
            b'P' => Some(self.argument(depth + 1)? + "*"),
            b'K' if self.0.starts_with('P') => Some(self.argument(depth + 1)? + " const"),
            b'K' => Some(format!("const {}", self.argument(depth + 1)?)),
            b'L' => {
                let kind = self.argument(depth + 1)?;
                let sign = if self.eat('n') { "-" } else { "" };
                let value = match (&*kind, self.digits()) {
                    ("bool", digits) => (digits != "0").to_string(),
                    // Their digits are those of their bits.
                    ("float" | "double", _) => return None,
                    (_, digits) => format!("{sign}{digits}"),
                };
                self.eat('E').then_some(value)
            }
            _ => BUILT_IN
                .iter()
                .find(|(own, _)| *own == letter)
                .map(|(_, name)| name.to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_named(symbol: &str, name: &str) -> bool {
        SourceName::of(symbol).is_some_and(|own| own.answers_to(name))
    }

    #[test]
    fn a_symbol_is_shown_as_the_source_has_it() {
        for (symbol, name) in [
            ("scale", "scale"),
            ("_ZN2ns1wE", "ns::w"),
            ("_ZN34_INTERNAL_00000000_4_k_cu_e0c519072ns1sE", "ns::s"),
            ("_ZN2la4axpyI6float4EEvfPKT_PS2_m", "la::axpy<float4>"),
            ("_Z1fIjLi4ELb1ELln2EEvv", "f<unsigned int, 4, true, -2>"),
            (
                "_Z1fIPKfN1a3BoxIdEEJEEvv",
                "f<const float*, a::Box<double>>",
            ),
            ("_Z1fIJicEEvDpT_", "f<int, char>"),
            ("_ZN1a1fINS_1BEEEvv", "a::f<…>"),
            ("_ZZ1kPiE3loc", "_ZZ1kPiE3loc"),
            ("_ZN3BoxIiE4sizeE", "_ZN3BoxIiE4sizeE"),
            ("_Z1fIé", "f<…>"),
            (&format!("_Z1fI{}", "P".repeat(100_000)), "f<…>"),
        ] {
            assert_eq!(demangle(symbol), name);
        }
        assert_eq!(variable_symbol("::ns::w"), "_ZN2ns1wE");
        assert_eq!(variable_symbol("::w"), "w");
    }

    #[test]
    fn a_symbol_answers_to_its_plain_and_qualified_names() {
        for (symbol, name) in [
            ("_Z5scalePff", "scale"),
            ("_Z5scale6float4", "::scale"),
            ("_ZL5scalev", "scale"),
            ("_Z5scaleIfEvPT_", "scale"),
            ("_ZN1a2bc5scaleEPf", "scale"),
            ("_ZN1a2bc5scaleILi4EEEvv", "bc::scale"),
            ("_ZN1a2bcL5scaleEv", "::a::bc::scale"),
            ("_ZN1a5scaleIfLi4EEEvv", "scale<float,4>"),
            ("_ZN12_GLOBAL__N_15scaleEv", "::scale"),
        ] {
            assert!(is_named(symbol, name), "{symbol} {name}");
        }
    }

    #[test]
    fn it_answers_to_nothing_else() {
        for (symbol, name) in [
            ("_Z5scale6float4", "float4"),
            ("_Z6scale2v", "scale"),
            ("_ZN1a5scaleEv", "a"),
            ("_ZN1a5scaleEv", "::scale"),
            ("_ZN1a5scaleEv", "b::scale"),
            ("_Z5scaleIfEvPT_", "scale<int>"),
            ("_Z5scalev", "scale<int>"),
            ("_Z99scale", "scale"),
            ("_Z", ""),
        ] {
            assert!(!is_named(symbol, name), "{symbol} {name}");
        }
    }
}
