//! The profiler's side of NVTX.
//!
//! NVTX is not a library but a protocol. A profiler names a file of its own in a variable. The
//! program loads that and calls its entry, which asks for tables of slots and writes its functions
//! into them. Each of the program's calls then goes through a slot, unless that is empty.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::marker::PhantomData;
use std::mem::{self, MaybeUninit};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use cuda_sys::guard_exit;
use cuda_sys::process::load_tool;

/// The version of NVTX that is spoken.
const VERSION: u16 = 3;

/// The length of each module's table, in the order of their numbers, which start at 1. The first
/// entry of a table is not used.
const LENGTHS: [usize; 6] = [16, 9, 15, 9, 16, 7];
const CORE: usize = 1;
const CUDA: usize = 2;
const DOMAINS: usize = 5;

type Slot = AtomicPtr<c_void>;
/// Each ends with a null.
type Table = [Option<&'static Slot>; 17];

static SLOTS: [[Slot; 16]; 6] = [const { [const { Slot::new(ptr::null_mut()) }; 16] }; 6];
static TABLES: [Table; 6] = {
    let mut tables = [[None; 17]; 6];
    let mut module = 0;
    while module < LENGTHS.len() {
        let mut index = 1;
        while index < LENGTHS[module] {
            tables[module][index] = Some(&SLOTS[module][index]);
            index += 1;
        }
        module += 1;
    }
    tables
};

/// A function of the profiler's, whose type is `F`.
pub(super) struct Callback<F>(&'static Slot, PhantomData<F>);

macro_rules! callbacks {
    ($($name:ident = $module:ident[$index:literal]: fn($($param:ty),*) $(-> $result:ty)?;)*) => {$(
        pub(super) static $name: Callback<unsafe extern "system" fn($($param),*) $(-> $result)?> =
            Callback(&SLOTS[$module - 1][$index], PhantomData);
    )*};
}

type Text = *const c_char;
type Object = *mut c_void;

callbacks! {
    MARK = CORE[2]: fn(Text);
    START = CORE[5]: fn(Text) -> u64;
    END = CORE[7]: fn(u64);
    PUSH = CORE[9]: fn(Text) -> c_int;
    POP = CORE[11]: fn() -> c_int;
    NAME_THREAD = CORE[14]: fn(u32, Text);
    NAME_CONTEXT = CUDA[3]: fn(Object, Text);
    NAME_STREAM = CUDA[5]: fn(Object, Text);
    DOMAIN_MARK = DOMAINS[1]: fn(Object, *const Attributes);
    DOMAIN_START = DOMAINS[2]: fn(Object, *const Attributes) -> u64;
    DOMAIN_END = DOMAINS[3]: fn(Object, u64);
    DOMAIN_PUSH = DOMAINS[4]: fn(Object, *const Attributes) -> c_int;
    DOMAIN_POP = DOMAINS[5]: fn(Object) -> c_int;
    DOMAIN_CREATE = DOMAINS[12]: fn(Text) -> Object;
}

impl<F: Copy> Callback<F> {
    /// Hands the function to `call`, if the profiler gave one and the process is not exiting.
    /// [`is_attached`] must have been true.
    pub(super) fn call<R>(&self, call: impl FnOnce(F) -> R) -> Option<R> {
        let address = ptr::NonNull::new(self.0.load(Ordering::Acquire))?;
        // SAFETY: `F` is the type of function that NVTX lays down for this slot.
        let function = unsafe { mem::transmute_copy(&address) };
        guard_exit(|| call(function)).ok()
    }
}

/// What describes a mark or a range in a domain.
#[repr(C)]
pub(super) struct Attributes {
    version: u16,
    size: u16,
    category: u32,
    color_kind: i32,
    color: u32,
    payload_kind: i32,
    reserved: i32,
    payload: u64,
    message_kind: i32,
    message: Text,
}

const _: () = assert!(size_of::<Attributes>() == 48);

impl Attributes {
    pub(super) fn new(message: Text, rgb: Option<u32>) -> Self {
        const NARROW_TEXT: i32 = 1;
        const OPAQUE: u32 = 0xff << 24;
        Self {
            version: VERSION,
            size: size_of::<Self>() as u16,
            category: 0,
            color_kind: rgb.is_some().into(),
            color: rgb.map_or(0, |rgb| OPAQUE | rgb),
            payload_kind: 0,
            reserved: 0,
            payload: 0,
            message_kind: NARROW_TEXT,
            message,
        }
    }
}

/// Whether a profiler has filled the slots. The first call lets it.
#[inline]
pub(super) fn is_attached() -> bool {
    static ATTACHED: OnceLock<bool> = OnceLock::new();
    *ATTACHED.get_or_init(|| guard_exit(attach).unwrap_or(false))
}

#[cold]
fn attach() -> bool {
    type Entry = unsafe extern "system" fn(extern "system" fn(u32) -> *const c_void) -> c_int;
    match load_tool("NVTX_INJECTION64_PATH", "InitializeInjectionNvtx2") {
        // SAFETY: this is the entry's type, and the tables that it is led to are static.
        Ok(Some(entry)) => unsafe {
            mem::transmute::<*mut c_void, Entry>(entry.as_ptr())(export) != 0
        },
        Ok(None) => false,
        Err(cause) => {
            log::warn!("NVTX is off: {cause}");
            false
        }
    }
}

/// What the profiler asks first, by number.
extern "system" fn export(number: u32) -> *const c_void {
    #[repr(C)]
    struct Modules {
        size: usize,
        table_of: extern "system" fn(
            c_uint,
            Option<&mut MaybeUninit<*const Table>>,
            Option<&mut MaybeUninit<c_uint>>,
        ) -> c_int,
    }
    #[repr(C)]
    struct Versions {
        size: usize,
        ours: u32,
        reserved: u32,
        set_theirs: extern "system" fn(u32),
    }
    extern "system" fn ignore(_: u32) {}

    static MODULES: Modules = Modules {
        size: size_of::<Modules>(),
        table_of,
    };
    static VERSIONS: Versions = Versions {
        size: size_of::<Versions>(),
        ours: VERSION as u32,
        reserved: 0,
        set_theirs: ignore,
    };
    match number {
        1 => (&raw const MODULES).cast(),
        3 => (&raw const VERSIONS).cast(),
        _ => ptr::null(),
    }
}

extern "system" fn table_of(
    module: c_uint,
    table: Option<&mut MaybeUninit<*const Table>>,
    len: Option<&mut MaybeUninit<c_uint>>,
) -> c_int {
    let index = (module as usize).wrapping_sub(1);
    let Some(found) = TABLES.get(index) else {
        return 0;
    };
    if let Some(table) = table {
        table.write(found);
    }
    if let Some(len) = len {
        len.write(LENGTHS[index] as c_uint);
    }
    1
}
