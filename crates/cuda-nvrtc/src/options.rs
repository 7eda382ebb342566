//! How to compile.

use std::{fmt, path::PathBuf};

use crate::{Arch, Cache, Error, Result};

/// The kind of code to produce.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Output {
    /// Machine code for one architecture. Loads with no further compilation.
    Cubin,
    /// Assembly text, which the driver compiles for this or any newer architecture.
    Ptx,
    /// Input for link-time optimisation with nvJitLink. Always relocatable.
    #[doc(alias = "dlto")]
    LtoIr,
    /// Input for OptiX.
    OptixIr,
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cubin => "CUBIN",
            Self::Ptx => "PTX",
            Self::LtoIr => "LTO-IR",
            Self::OptixIr => "OptiX-IR",
        })
    }
}

/// A C++ standard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Standard {
    /// C++11.
    Cpp11,
    /// C++14.
    Cpp14,
    /// C++17, the default.
    Cpp17,
    /// C++20.
    Cpp20,
}

/// Compiler options. Values are checked when a program is compiled.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    arch: Option<Arch>,
    output: Option<Output>,
    standard: Option<Standard>,
    defines: Vec<(String, String)>,
    include_dirs: Vec<PathBuf>,
    fast_math: bool,
    fmad: Option<bool>,
    line_info: bool,
    debug: bool,
    max_registers: Option<u32>,
    relocatable: bool,
    raw: Vec<String>,
    /// `None` until chosen, which means the user's cache.
    cache: Option<Option<Cache>>,
}

impl Options {
    /// Optimised C++17 with IEEE arithmetic, cached in the user's cache folder.
    pub fn new() -> Self {
        Self::default()
    }

    /// The architecture. Required, except when compiling for a device, whose own is the default.
    pub fn arch(mut self, arch: Arch) -> Self {
        self.arch = Some(arch);
        self
    }

    /// The kind of code. The default is CUBIN, or PTX for a device newer than NVRTC knows.
    pub fn output(mut self, output: Output) -> Self {
        self.output = Some(output);
        self
    }

    /// The C++ standard.
    pub fn standard(mut self, standard: Standard) -> Self {
        self.standard = Some(standard);
        self
    }

    /// Acts as `#define name value`. The value is source code, on one line.
    pub fn define(mut self, name: impl Into<String>, value: impl fmt::Display) -> Self {
        self.defines.push((name.into(), value.to_string()));
        self
    }

    /// Adds a folder to search for headers, after those added earlier and before the toolkit's.
    pub fn include_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.include_dirs.push(dir.into());
        self
    }

    /// Uses approximate single-precision functions and flushes subnormal numbers to zero.
    #[doc(alias = "use_fast_math")]
    pub fn fast_math(mut self, on: bool) -> Self {
        self.fast_math = on;
        self
    }

    /// Whether `a * b + c` may become one fused operation, which rounds once. On by default.
    pub fn fmad(mut self, on: bool) -> Self {
        self.fmad = Some(on);
        self
    }

    /// Records source lines for profilers and compute-sanitizer, without changing the code.
    pub fn line_info(mut self, on: bool) -> Self {
        self.line_info = on;
        self
    }

    /// Records full debug information and turns optimisation off.
    pub fn debug(mut self, on: bool) -> Self {
        self.debug = on;
        self
    }

    /// Caps the registers of each thread.
    #[doc(alias = "maxrregcount")]
    pub fn max_registers(mut self, count: u32) -> Self {
        self.max_registers = Some(count);
        self
    }

    /// Produces code that may call, and be called from, other code that it is linked with, and
    /// whose kernels may launch kernels.
    #[doc(alias = "rdc")]
    pub fn relocatable(mut self, on: bool) -> Self {
        self.relocatable = on;
        self
    }

    /// Passes one argument to NVRTC, such as `--restrict`.
    ///
    /// `-arch`, `-I`, `-dlto` and `-optix-ir` act as their typed forms. An option that reads or
    /// writes other files (`--pre-include`, `--pch`, `--time`) turns caching off.
    pub fn raw(mut self, option: impl Into<String>) -> Self {
        self.raw.push(option.into());
        self
    }

    /// Uses `cache` in place of [`Cache::user`]. `None` always compiles.
    pub fn cache(mut self, cache: Option<Cache>) -> Self {
        self.cache = Some(cache);
        self
    }

    /// Checks the options and sorts them by who acts on them.
    pub(crate) fn settle(&self) -> Result<Settled> {
        let mut settled = Settled {
            arch: self.arch,
            output: self.output,
            include_dirs: self.include_dirs.clone(),
            flags: self.typed_flags(),
            defines: String::new(),
            untracked: None,
            cache: self.cache.clone().unwrap_or_else(Cache::user),
        };
        let mut raw = self.raw.iter();
        while let Some(option) = raw.next() {
            settled.take_raw(option, &mut raw)?;
        }
        for (name, value) in &self.defines {
            settled.take_define(name, value)?;
        }
        for flag in settled
            .flags
            .iter()
            .chain(self.defines.iter().map(|(_, value)| value))
        {
            if flag.contains(['\0', '\n', '\r']) {
                return Err(Error::invalid(format!(
                    "the option {flag:?} contains a line break or a NUL"
                )));
            }
            if ["__has_include", "__DATE__", "__TIME"]
                .iter()
                .any(|word| flag.contains(word))
            {
                settled.untracked =
                    Some(format!("the option {flag} depends on more than its text"));
            }
        }
        Ok(settled)
    }

    fn typed_flags(&self) -> Vec<String> {
        let switches = [
            (self.fast_math, "--use_fast_math"),
            (self.line_info && !self.debug, "--generate-line-info"),
            (self.debug, "--device-debug"),
            (self.relocatable, "--relocatable-device-code=true"),
        ];
        let mut flags: Vec<String> = switches
            .iter()
            .filter(|(on, _)| *on)
            .map(|(_, flag)| flag.to_string())
            .collect();
        flags.extend(self.fmad.map(|on| format!("--fmad={on}")));
        flags.extend(
            self.max_registers
                .map(|count| format!("--maxrregcount={count}")),
        );
        flags.extend(self.standard.map(|standard| {
            let year = match standard {
                Standard::Cpp11 => 11,
                Standard::Cpp14 => 14,
                Standard::Cpp17 => 17,
                Standard::Cpp20 => 20,
            };
            format!("--std=c++{year}")
        }));
        flags
    }
}

fn is_macro_name(name: &str) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let (word, parameters) = name.split_at(name.find(|c| !is_word(c)).unwrap_or(name.len()));
    let list = parameters
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'));
    word.starts_with(|c: char| !c.is_ascii_digit())
        && (parameters.is_empty()
            || list.is_some_and(|list| list.chars().all(|c| is_word(c) || ",. ".contains(c))))
}

/// Checked options.
pub(crate) struct Settled {
    pub(crate) arch: Option<Arch>,
    pub(crate) output: Option<Output>,
    pub(crate) include_dirs: Vec<PathBuf>,
    /// Everything that goes to NVRTC unchanged.
    pub(crate) flags: Vec<String>,
    /// `#define` lines that go before the source.
    pub(crate) defines: String,
    /// Why the cache key cannot cover these options.
    pub(crate) untracked: Option<String>,
    pub(crate) cache: Option<Cache>,
}

impl Settled {
    pub(crate) fn records_lines(&self) -> bool {
        let names = ["generate-line-info", "lineinfo", "device-debug", "G"];
        (self.flags.iter()).any(|flag| names.contains(&flag.trim_start_matches('-')))
    }

    /// `-D` also applies to NVRTC's built-in header, which a name such as `T` breaks. So it is kept
    /// for the macros that configure that header, and for when a file is included before the source.
    fn take_define(&mut self, name: &str, value: &str) -> Result<()> {
        if !is_macro_name(name) {
            return Err(Error::invalid(format!(
                "{name:?} is not a macro name; write it like TILE or SQUARE(x)"
            )));
        }
        let configures = ["_", "NDEBUG", "CUDA_", "NV_"]
            .iter()
            .any(|prefix| name.starts_with(prefix));
        let may_run_on = value.trim_end().ends_with('\\') || value.contains("/*");
        if configures || may_run_on || self.untracked.is_some() {
            self.flags.push(format!("-D{name}={value}"));
        } else {
            self.defines += &format!("#define {name} {value}\n");
        }
        Ok(())
    }

    fn take_raw(&mut self, option: &str, rest: &mut std::slice::Iter<'_, String>) -> Result<()> {
        let option = option.trim();
        let (name, attached) = match (option.strip_prefix("-I"), option.split_once(['=', ' '])) {
            (Some(""), _) => ("-I", None),
            (Some(dir), _) => ("-I", Some(dir.trim_start_matches(['=', ' ']))),
            (None, Some((name, value))) => (name, Some(value)),
            (None, None) => (option, None),
        };
        let mut value = || {
            attached
                .or_else(|| rest.next().map(String::as_str))
                .ok_or_else(|| Error::invalid(format!("the option {name} needs a value")))
        };
        match name.strip_prefix('-').unwrap_or("").trim_start_matches('-') {
            "I" | "include-path" => self.include_dirs.push(value()?.into()),
            "arch" | "gpu-architecture" => {
                let value = value()?;
                self.arch = Some(value.parse()?);
                if value.starts_with("compute_") {
                    self.output.get_or_insert(Output::Ptx);
                }
            }
            "dlto" | "dlink-time-opt" => self.output = Some(Output::LtoIr),
            "optix-ir" => self.output = Some(Output::OptixIr),
            bare => {
                let uses_files = ["include", "pre-include", "time", "fdevice-time-trace"];
                if uses_files.contains(&bare) || bare.contains("pch") {
                    self.untracked = Some(format!("the option {name} reads or writes other files"));
                }
                self.flags.push(option.to_owned());
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn raw_options_with_typed_forms_are_recognised() {
        let raw = [
            "-I",
            "a b",
            "-Ic=d",
            "--include-path=e",
            "-arch",
            "compute_80",
            "--restrict",
        ];
        let settled = raw
            .into_iter()
            .fold(Options::new(), Options::raw)
            .settle()
            .unwrap();
        assert_eq!(settled.include_dirs, ["a b", "c=d", "e"].map(PathBuf::from));
        assert_eq!(
            (settled.arch, settled.output),
            (Some(Arch::sm(80)), Some(Output::Ptx))
        );
        assert_eq!(settled.flags, ["--restrict"]);
        assert_eq!(settled.untracked, None);
    }

    #[test]
    fn a_define_cannot_smuggle_in_other_text() {
        for (name, value) in [
            ("", "1"),
            ("A B", "1"),
            ("1A", "1"),
            ("A=B", "1"),
            ("A", "1\nint x;"),
        ] {
            assert!(
                Options::new().define(name, value).settle().is_err(),
                "{name} {value}"
            );
        }
        let settled = Options::new()
            .define("MAX(a, b)", "a > b ? a : b")
            .settle()
            .unwrap();
        assert_eq!(settled.defines, "#define MAX(a, b) a > b ? a : b\n");
    }
}
