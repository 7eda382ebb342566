//! The declarations of PTX text.

use super::Contents;

impl Contents {
    pub(super) fn read_ptx(&mut self, text: &[u8]) -> Option<()> {
        let mut tokens = Tokens(str::from_utf8(text).ok()?);
        let mut is_extern = false;
        while let Some(token) = tokens.next() {
            match token {
                ".extern" => is_extern = true,
                ".entry" | ".func" | ".global" | ".const" | ".shared" => {
                    let name = tokens.name()?;
                    match (token, std::mem::take(&mut is_extern)) {
                        (".shared", _) | (".func", false) => {}
                        (_, true) => self.add_undefined(name),
                        (".entry", _) => self.add_kernel(name, Some(tokens.count_params()?)),
                        _ => self.add_global(name),
                    }
                }
                "(" | "{" => tokens.skip_group()?,
                _ => {}
            }
        }
        Some(())
    }
}

/// Words, which may begin with a dot, and single signs; but no comments or strings.
#[derive(Clone)]
struct Tokens<'a>(&'a str);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        loop {
            let text = self.0.trim_ascii_start();
            let past =
                |start: usize, end| text[start..].split_once(end).map_or("", |(_, rest)| rest);
            self.0 = match text.as_bytes() {
                [b'/', b'/', ..] | [b'#', ..] => past(1, "\n"),
                [b'/', b'*', ..] => past(2, "*/"),
                [b'"', ..] => past(1, "\""),
                [first, rest @ ..] if *first == b'.' || is_word(first) => {
                    let token;
                    (token, self.0) =
                        text.split_at(1 + rest.iter().take_while(|byte| is_word(byte)).count());
                    return Some(token);
                }
                _ => {
                    let token;
                    (token, self.0) = text.split_at(text.chars().next()?.len_utf8());
                    return Some(token);
                }
            };
        }
    }
}

fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%')
}

impl<'a> Tokens<'a> {
    /// Goes past the bracket that closes the one just read.
    fn skip_group(&mut self) -> Option<()> {
        let mut depth = 1_usize;
        while depth > 0 {
            match self.next()? {
                "(" | "{" => depth += 1,
                ")" | "}" => depth -= 1,
                _ => {}
            }
        }
        Some(())
    }

    /// What a declaration declares, which follows its attributes, its type and a function's results.
    fn name(&mut self) -> Option<&'a str> {
        loop {
            match self.next()? {
                "(" => self.skip_group()?,
                word if word.starts_with(|c: char| c == '.' || c.is_ascii_digit()) => {}
                word => return Some(word),
            }
        }
    }

    /// A kernel without parameters may have no list.
    fn count_params(&mut self) -> Option<usize> {
        if self.clone().next()? != "(" {
            return Some(0);
        }
        let list = self.skip(1).take_while(|&token| token != ")");
        Some(list.filter(|&token| token == ".param").count())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: &str = r#"
        // .entry commented(.param .u32 a) {
        .version 8.0
        .file 1 "a//b /* .entry quoted() {"
        .extern .func (.param .b32 result) _Z6triplej (.param .b32 x);
        .extern .func (.param .b32 result) vprintf (.param .b64 a, .param .b64 b);
        .extern .shared .align 16 .b8 words[];
        .global .attribute(.managed) .align 4 .u32 _ZN2ns1mE;
        .visible .const .align 8 .u64 table[2] = {generic(_ZN2ns1mE), 0};
        .global .align 1 .b8 $str[2] = {104, 0};
        .func helper(.param .u64 .ptr .global p) { ret; }
        .visible .entry bare { ret; }
        .entry empty() .maxntid 32, 1, 1 { { .param .b32 x; } ld.global.u32 %r1, [table]; }
        .weak .entry three( /* .param .u8 no, */ .param.u64 .ptr .global .align 4 a, // .param )
            .param .align 8 .b8 b[16],.param .f32 c) { ret; }"#;

    #[test]
    fn declarations_are_read_past_comments_strings_and_bodies() {
        let mut contents = Contents::default();
        contents.read_ptx(PTX.as_bytes()).unwrap();
        let kernels = [("bare", 0), ("empty", 0), ("three", 3)];
        let expected = Contents {
            kernels: kernels
                .map(|(name, count)| (name.into(), Some(count)))
                .into(),
            globals: ["_ZN2ns1mE", "table"].map(String::from).into(),
            undefined: ["_Z6triplej".into()].into(),
        };
        assert_eq!(contents, expected);
    }

    #[test]
    fn text_cut_anywhere_shows_no_kernel_that_is_not_there() {
        for end in 0..PTX.len() {
            let mut contents = Contents::default();
            let _ = contents.read_ptx(&PTX.as_bytes()[..end]);
            assert!(contents.kernels.len() <= 3, "{contents:?}");
        }
    }
}
