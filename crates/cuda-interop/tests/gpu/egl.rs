//! An OpenGL 4.5 context without a window, through EGL.

use std::error::Error;
use std::ffi::{CString, c_char, c_void};
use std::sync::LazyLock;
use std::{mem, ptr};

pub(crate) type Pointer = *mut c_void;

type GetProcAddress = unsafe extern "C" fn(*const c_char) -> Pointer;

/// Calls a function of EGL or OpenGL, whose parameters are taken to have the arguments' types.
macro_rules! gl {
    ($name:ident($($argument:expr => $type:ty),*) $(-> $result:ty)?) => {
        std::mem::transmute::<$crate::egl::Pointer, unsafe extern "C" fn($($type),*) $(-> $result)?>(
            $crate::egl::find(stringify!($name)),
        )($($argument),*)
    };
}
pub(crate) use gl;

static LOADER: LazyLock<Result<GetProcAddress, String>> = LazyLock::new(|| {
    // SAFETY: the loader's initialisers have no preconditions, it stays loaded, and this is the signature.
    unsafe {
        let library =
            libloading::Library::new("libEGL.so.1").map_err(|_| "cannot load libEGL.so.1")?;
        let function = *library
            .get("eglGetProcAddress")
            .map_err(|error| error.to_string())?;
        mem::forget(library);
        Ok(function)
    }
});

pub(crate) fn find(name: &str) -> Pointer {
    let text = CString::new(name).unwrap();
    // SAFETY: the name is terminated.
    let address = unsafe { LOADER.as_ref().unwrap()(text.as_ptr()) };
    assert!(!address.is_null(), "there is no {name}");
    address
}

/// A context on GPU 0, which is current on this thread until it is dropped with its objects.
pub(crate) struct OpenGl {
    display: Pointer,
    context: Pointer,
}

impl OpenGl {
    pub(crate) fn new() -> Result<Self, Box<dyn Error>> {
        const PLATFORM_DEVICE: u32 = 0x313f;
        const OPENGL_API: u32 = 0x30a2;
        /// The major and the minor version, and the end of the list.
        const VERSION: [i32; 5] = [0x3098, 4, 0x30fb, 5, 0x3038];
        LOADER.clone()?;
        let (mut devices, mut count, none) = ([ptr::null_mut(); 32], 0, ptr::null_mut());
        // SAFETY: these are the signatures in EGL's headers, and the lists have the lengths given.
        unsafe {
            gl!(eglQueryDevicesEXT(32 => i32, devices.as_mut_ptr() => *mut Pointer, &mut count => *mut i32) -> u32);
            for &device in &devices[..count as usize] {
                let display = gl!(eglGetPlatformDisplayEXT(PLATFORM_DEVICE => u32, device => Pointer, none => Pointer) -> Pointer);
                if gl!(eglInitialize(display => Pointer, none => Pointer, none => Pointer) -> u32)
                    == 0
                {
                    continue;
                }
                gl!(eglBindAPI(OPENGL_API => u32) -> u32);
                let context = gl!(eglCreateContext(display => Pointer, none => Pointer, none => Pointer, &VERSION => &[i32; 5]) -> Pointer);
                let opened = Self { display, context };
                opened.set_current(true);
                if cuda_interop::graphics::gl_device().is_ok_and(|gpu| gpu.ordinal() == 0) {
                    return Ok(opened);
                }
            }
        }
        Err(format!("none of EGL's {count} devices gives OpenGL 4.5 on GPU 0").into())
    }

    pub(crate) fn set_current(&self, is_current: bool) {
        let none = ptr::null_mut();
        let context = if is_current { self.context } else { none };
        // SAFETY: this is the signature, and EGL checks its handles.
        unsafe {
            gl!(eglMakeCurrent(self.display => Pointer, none => Pointer, none => Pointer, context => Pointer) -> u32)
        };
    }

    /// Fails if a call of OpenGL has.
    #[track_caller]
    pub(crate) fn check(&self) {
        // SAFETY: this is the signature.
        assert_eq!(unsafe { gl!(glGetError() -> u32) }, 0);
    }
}

impl Drop for OpenGl {
    fn drop(&mut self) {
        self.set_current(false);
        // SAFETY: this is the signature, and EGL checks its handles.
        unsafe { gl!(eglDestroyContext(self.display => Pointer, self.context => Pointer) -> u32) };
    }
}
