//! Stand-ins for the C headers that device code commonly includes and NVRTC lacks.

/// A header under its C name and, if it has one, its C++ name.
pub(super) struct Standard {
    names: &'static [&'static str],
    text: &'static str,
    /// Some releases of libcu++ define the same macros unconditionally, so where it is in use it
    /// goes first, and `text` adds what is still missing.
    in_libcuxx: bool,
    /// The names that the C++ form also declares in `std`.
    exports: &'static str,
    /// The toolkit has other headers of this name, which a plain name would hide. So only the user's
    /// includes are pointed at it.
    is_apart: bool,
}

/// The folder, which does not exist, of those that are kept apart.
const APART: &str = "/managed-cuda-c/";

const fn built_in(names: &'static [&'static str]) -> Standard {
    Standard {
        names,
        text: "",
        in_libcuxx: false,
        exports: "",
        is_apart: false,
    }
}

const fn apart(names: &'static [&'static str]) -> Standard {
    Standard {
        is_apart: true,
        ..built_in(names)
    }
}

pub(super) const HEADERS: [Standard; 15] = [
    Standard {
        text: include_str!("standard/stdint.h"),
        in_libcuxx: true,
        exports: "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t \
                  intptr_t uintptr_t intmax_t uintmax_t",
        ..built_in(&["stdint.h", "cstdint"])
    },
    Standard {
        text: include_str!("standard/limits.h"),
        in_libcuxx: true,
        ..built_in(&["limits.h", "climits"])
    },
    Standard {
        text: include_str!("standard/float.h"),
        in_libcuxx: true,
        ..built_in(&["float.h", "cfloat"])
    },
    Standard {
        text: include_str!("standard/math.h"),
        in_libcuxx: true,
        exports: "abs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc \
                  exp exp2 expm1 fabs floor fma fmax fmin fmod frexp hypot isfinite isinf isnan \
                  ldexp lgamma log log10 log1p log2 modf nearbyint nextafter pow remainder rint \
                  round signbit sin sinh sqrt tan tanh tgamma trunc",
        ..built_in(&["math.h", "cmath"])
    },
    Standard {
        exports: "size_t ptrdiff_t",
        ..built_in(&["stddef.h", "cstddef"])
    },
    Standard {
        exports: "size_t abs malloc free",
        ..built_in(&["stdlib.h", "cstdlib"])
    },
    Standard {
        exports: "size_t printf",
        ..built_in(&["stdio.h", "cstdio"])
    },
    Standard {
        exports: "size_t memcpy memset",
        ..built_in(&["string.h", "cstring"])
    },
    built_in(&["assert.h", "cassert"]),
    built_in(&["stdbool.h", "cstdbool"]),
    apart(&["memory.h"]),
    Standard {
        exports: "size_t clock clock_t",
        ..apart(&["time.h", "ctime"])
    },
    Standard {
        text: "#include <cstdint>\n",
        ..apart(&["inttypes.h", "cinttypes"])
    },
    Standard {
        text: include_str!("standard/types.h"),
        ..apart(&["sys/types.h"])
    },
    // NVRTC declares these only in relocatable code, and the toolkit's header warns when included.
    Standard {
        text: include_str!("standard/built_ins.h"),
        ..apart(&["managed-cuda/built_ins.h"])
    },
];

/// Whether including `name` brings in libcu++.
pub(super) fn reaches_libcuxx(name: &str) -> bool {
    ["cuda/", "cub/", "thrust/", "cooperative_groups"]
        .iter()
        .any(|prefix| name.starts_with(prefix))
}

pub(super) fn is_standard(name: &str) -> bool {
    HEADERS.iter().any(|header| header.names.contains(&name))
}

/// What an include of `name` must be changed to, if that header is kept apart.
pub(super) fn path_apart(name: &str) -> Option<String> {
    let header = HEADERS.iter().find(|header| header.names.contains(&name))?;
    header.is_apart.then(|| header.path(name))
}

impl Standard {
    fn path(&self, name: &str) -> String {
        format!("{}{name}", if self.is_apart { APART } else { "" })
    }

    /// Its C name.
    pub(super) fn name(&self) -> &'static str {
        self.names[0]
    }

    /// Each of its names, with the text under that name.
    pub(super) fn files(&self, with_libcuxx: bool) -> impl Iterator<Item = (String, String)> {
        let texts = [
            format!("#pragma once\n{}", self.body(with_libcuxx)),
            format!(
                "#pragma once\n#include <{}>\n{}",
                self.path(self.name()),
                self.usings()
            ),
        ];
        self.names.iter().map(|name| self.path(name)).zip(texts)
    }

    /// What the C form declares. It may be compiled twice.
    pub(super) fn body(&self, with_libcuxx: bool) -> String {
        match self.in_libcuxx && with_libcuxx {
            true => format!("#include <cuda/std/{}>\n{}", self.names[1], self.text),
            false => self.text.to_owned(),
        }
    }

    /// What the C++ form adds.
    pub(super) fn usings(&self) -> String {
        let usings = self.exports.split_whitespace();
        let usings: String = usings.map(|name| format!("using ::{name};\n")).collect();
        format!("namespace std {{\n{usings}}}\n")
    }

    /// Whether `name` is one of its macros, types or functions.
    pub(super) fn defines(&self, name: &str) -> bool {
        self.text.lines().any(|line| {
            let mut words = line.split([' ', '(', ',', ';']);
            match words.next() {
                Some("#define") => words.next() == Some(name),
                Some("typedef") => words.any(|word| word == name),
                Some("extern" | "inline") => line.contains(&format!(" {name}(")),
                _ => false,
            }
        })
    }

    /// Whether the C++ form has `std::name`.
    pub(super) fn exports(&self, name: &str) -> bool {
        self.exports.split_whitespace().any(|own| own == name)
    }
}
