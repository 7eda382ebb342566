//! The operating system's handles, through which memory and semaphores are exported.

#[cfg(unix)]
use std::os::fd::{AsRawFd, IntoRawFd, OwnedFd};
#[cfg(windows)]
use std::os::windows::io::{AsRawHandle, OwnedHandle};

use cuda_sys::driver::{
    CUDA_EXTERNAL_MEMORY_DEDICATED, CUDA_EXTERNAL_MEMORY_HANDLE_DESC,
    CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC, CUexternalMemoryHandleType as Memory,
    CUexternalSemaphoreHandleType as Semaphore,
};

/// An exported allocation. Importing it uses the handle up, whether or not that succeeds.
#[derive(Debug)]
#[non_exhaustive]
#[doc(alias = "CUexternalMemoryHandleType")]
pub enum MemoryHandle {
    /// From `vkGetMemoryFdKHR`, as `OPAQUE_FD`.
    #[cfg(unix)]
    OpaqueFd(OwnedFd),
    /// From `vkGetMemoryWin32HandleKHR`, as `OPAQUE_WIN32`.
    #[cfg(windows)]
    OpaqueWin32(OwnedHandle),
    /// From `CreateSharedHandle`, of an `ID3D12Heap`.
    #[cfg(windows)]
    D3d12Heap(OwnedHandle),
    /// From `CreateSharedHandle`, of a committed `ID3D12Resource`. It is always dedicated.
    #[cfg(windows)]
    D3d12Resource(OwnedHandle),
    /// From `CreateSharedHandle`, of an `ID3D11Resource`. It is always dedicated.
    #[cfg(windows)]
    D3d11Resource(OwnedHandle),
}

/// An exported semaphore. Importing it uses the handle up, whether or not that succeeds.
#[derive(Debug)]
#[non_exhaustive]
#[doc(alias = "CUexternalSemaphoreHandleType")]
pub enum SemaphoreHandle {
    /// A binary semaphore, from `vkGetSemaphoreFdKHR` as `OPAQUE_FD`.
    #[cfg(unix)]
    BinaryFd(OwnedFd),
    /// A timeline semaphore, exported in the same way.
    #[cfg(unix)]
    TimelineFd(OwnedFd),
    /// A binary semaphore, from `vkGetSemaphoreWin32HandleKHR` as `OPAQUE_WIN32`.
    #[cfg(windows)]
    BinaryWin32(OwnedHandle),
    /// A timeline semaphore, exported in the same way.
    #[cfg(windows)]
    TimelineWin32(OwnedHandle),
    /// From `CreateSharedHandle`, of an `ID3D12Fence`, which is a timeline.
    #[cfg(windows)]
    D3d12Fence(OwnedHandle),
    /// From `CreateSharedHandle`, of an `ID3D11Fence`, which is a timeline.
    #[cfg(windows)]
    D3d11Fence(OwnedHandle),
}

/// A handle that is still ours to close.
#[cfg(unix)]
pub(super) struct Open(OwnedFd);
#[cfg(windows)]
pub(super) struct Open(OwnedHandle);

impl Open {
    /// Makes the call that imports it, which takes over a file descriptor but not a handle of Windows.
    ///
    /// The driver closes the descriptor on some failures too, though it promises not to. Closing it
    /// again could close another thread's file, so after the other failures it leaks.
    pub(super) fn import<R>(self, call: impl FnOnce() -> R) -> R {
        #[cfg(unix)]
        let _ = self.0.into_raw_fd();
        #[cfg(windows)]
        let _closed_afterwards = self.0;
        call()
    }
}

impl MemoryHandle {
    /// The description is valid while the handle is open.
    pub(super) fn describe(
        self,
        size: usize,
        is_dedicated: bool,
    ) -> (CUDA_EXTERNAL_MEMORY_HANDLE_DESC, Open) {
        let (type_, handle, is_dedicated) = match self {
            #[cfg(unix)]
            Self::OpaqueFd(it) => (
                Memory::CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD,
                it,
                is_dedicated,
            ),
            #[cfg(windows)]
            Self::OpaqueWin32(it) => (
                Memory::CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32,
                it,
                is_dedicated,
            ),
            #[cfg(windows)]
            Self::D3d12Heap(it) => (
                Memory::CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_HEAP,
                it,
                is_dedicated,
            ),
            #[cfg(windows)]
            Self::D3d12Resource(it) => (
                Memory::CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_RESOURCE,
                it,
                true,
            ),
            #[cfg(windows)]
            Self::D3d11Resource(it) => (
                Memory::CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_RESOURCE,
                it,
                true,
            ),
        };
        let mut description = CUDA_EXTERNAL_MEMORY_HANDLE_DESC {
            type_,
            size: size as u64,
            flags: if is_dedicated {
                CUDA_EXTERNAL_MEMORY_DEDICATED
            } else {
                0
            },
            ..Default::default()
        };
        #[cfg(unix)]
        (description.handle.fd = handle.as_raw_fd());
        #[cfg(windows)]
        (description.handle.win32.handle = handle.as_raw_handle());
        (description, Open(handle))
    }
}

impl SemaphoreHandle {
    pub(super) fn is_timeline(&self) -> bool {
        match self {
            #[cfg(unix)]
            Self::BinaryFd(_) => false,
            #[cfg(windows)]
            Self::BinaryWin32(_) => false,
            _ => true,
        }
    }

    /// The description is valid while the handle is open.
    pub(super) fn describe(self) -> (CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC, Open) {
        let (type_, handle) = match self {
            #[cfg(unix)]
            Self::BinaryFd(it) => (Semaphore::CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD, it),
            #[cfg(unix)]
            Self::TimelineFd(it) => (
                Semaphore::CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD,
                it,
            ),
            #[cfg(windows)]
            Self::BinaryWin32(it) => (
                Semaphore::CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_WIN32,
                it,
            ),
            #[cfg(windows)]
            Self::TimelineWin32(it) => (
                Semaphore::CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_WIN32,
                it,
            ),
            #[cfg(windows)]
            Self::D3d12Fence(it) => (Semaphore::CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D12_FENCE, it),
            #[cfg(windows)]
            Self::D3d11Fence(it) => (Semaphore::CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D11_FENCE, it),
        };
        let mut description = CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC {
            type_,
            ..Default::default()
        };
        #[cfg(unix)]
        (description.handle.fd = handle.as_raw_fd());
        #[cfg(windows)]
        (description.handle.win32.handle = handle.as_raw_handle());
        (description, Open(handle))
    }
}
