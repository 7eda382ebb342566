//! A profiler that prints each NVTX call. `shared_library` compiles it.

use std::ffi::{CStr, c_char, c_void};

type Text = *const c_char;
type TableOf = extern "system" fn(u32, &mut *const *mut *const c_void, &mut u32) -> i32;

fn text(text: Text) -> String {
    unsafe { CStr::from_ptr(text) }.to_str().unwrap().to_owned()
}

/// Read by offset, so that it shares no declaration with the code under test.
fn event(words: &[u32; 12]) -> String {
    assert_eq!((words[0], words[8]), (48 << 16 | 3, 1));
    let message = text((u64::from(words[11]) << 32 | u64::from(words[10])) as Text);
    format!("{message} {}:{:x}", words[2], words[3])
}

macro_rules! printing {
    ($format:literal $(, $name:ident: $type:ty => $shown:expr)*; $result:expr) => {{
        extern "system" fn call($($name: $type),*) -> u64 {
            println!(concat!("nvtx ", $format) $(, $shown)*);
            $result
        }
        call as *const c_void
    }};
}

#[unsafe(no_mangle)]
extern "system" fn InitializeInjectionNvtx2(export: extern "system" fn(u32) -> *const usize) -> i32 {
    let (modules, versions) = unsafe { (*export(1).cast::<[usize; 2]>(), *export(3).cast::<[u32; 3]>()) };
    assert!(export(2).is_null() && modules[0] == 16 && versions == [24, 0, 3]);
    let table_of: TableOf = unsafe { std::mem::transmute(modules[1]) };
    assert_eq!(table_of(7, &mut std::ptr::null(), &mut 0), 0);
    let functions = [
        (1, 2, printing!("mark {}", a: Text => text(a); 0)),
        (1, 5, printing!("start {}", a: Text => text(a); 41)),
        (1, 7, printing!("end {}", a: u64 => a; 0)),
        (1, 9, printing!("push {}", a: Text => text(a); 0)),
        (1, 11, printing!("pop"; 0)),
        (1, 14, printing!("thread {} {}", a: u32 => a != 0, b: Text => text(b); 0)),
        (2, 5, printing!("stream {} {}", a: usize => a != 0, b: Text => text(b); 0)),
        (5, 1, printing!("{} mark {}", a: usize => a, b: &[u32; 12] => event(b); 0)),
        (5, 2, printing!("{} start {}", a: usize => a, b: &[u32; 12] => event(b); 42)),
        (5, 3, printing!("{} end {}", a: usize => a, b: u64 => b; 0)),
        (5, 4, printing!("{} push {}", a: usize => a, b: &[u32; 12] => event(b); 0)),
        (5, 5, printing!("{} pop", a: usize => a; 0)),
        (5, 12, printing!("domain {}", a: Text => text(a); text(a).len() as u64)),
    ];
    for (module, index, function) in functions {
        let (mut table, mut len) = (std::ptr::null(), 0);
        assert!(table_of(module, &mut table, &mut len) == 1 && index < len);
        unsafe {
            assert!((*table.add(len as usize)).is_null());
            **table.add(index as usize) = function;
        }
    }
    1
}
