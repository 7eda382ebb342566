//! A stream's settings, which its later launches take.

use std::ptr;
use std::sync::atomic::Ordering;

use cuda_sys::driver::{
    self as sys, CUaccessPolicyWindow, CUaccessProperty as Property, CUlaunchAttributeID as Id,
    CUlaunchMemSyncDomain, CUstreamAttrValue, CUsynchronizationPolicy as Policy,
};

use crate::error::refuse;
use crate::raw::output;
use crate::{DeviceAttribute, DeviceSlice, Error, ErrorKind, Result, Scheduling, Stream};

/// Memory that the L2 cache should treat specially, for [`Stream::set_l2_window`]. It changes speed,
/// never results, and does not keep the memory alive.
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(alias = "CUaccessPolicyWindow")]
pub struct L2Window {
    address: u64,
    bytes: usize,
    hit_ratio: f32,
    persists: bool,
}

impl L2Window {
    /// Memory that is used again and again. It stays in the part of the cache that
    /// [`Limit::PersistingL2Size`](crate::Limit::PersistingL2Size) sets aside, until
    /// [`Context::reset_persisting_l2`](crate::Context::reset_persisting_l2).
    pub fn persisting<'a, T: 'a>(memory: impl Into<DeviceSlice<'a, T>>) -> Self {
        let memory = memory.into();
        Self {
            address: memory.as_raw(),
            bytes: memory.bytes(),
            hit_ratio: 1.0,
            persists: true,
        }
    }

    /// Memory that is used once, and so is evicted first.
    pub fn streaming<'a, T: 'a>(memory: impl Into<DeviceSlice<'a, T>>) -> Self {
        Self {
            persists: false,
            ..Self::persisting(memory)
        }
    }

    /// Lets only this fraction of the memory persist, from 0 to 1; the rest streams. A window that is
    /// larger than what is set aside would otherwise evict itself.
    #[must_use]
    pub fn hit_ratio(self, hit_ratio: f32) -> Self {
        Self { hit_ratio, ..self }
    }
}

/// The class of a kernel's writes. A fence waits only for the writes of its own class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "CUlaunchMemSyncDomain")]
pub enum FenceDomain {
    /// That of every stream at first.
    #[default]
    Default = 0,
    /// For kernels that write to other GPUs or the host, so that their slow writes hold up no others.
    Remote = 1,
}

const POLICIES: [(Scheduling, Policy); 4] = [
    (Scheduling::Auto, Policy::CU_SYNC_POLICY_AUTO),
    (Scheduling::Spin, Policy::CU_SYNC_POLICY_SPIN),
    (Scheduling::Yield, Policy::CU_SYNC_POLICY_YIELD),
    (Scheduling::Block, Policy::CU_SYNC_POLICY_BLOCKING_SYNC),
];

/// A stream's forks and captures start with the attributes that it has been given here.
impl Stream {
    /// Has later kernels cache one stretch of memory specially, or none. A window needs compute
    /// capability 8.0, and has at most [`DeviceAttribute::MAX_ACCESS_POLICY_WINDOW_SIZE`] bytes.
    ///
    /// ```no_run
    /// use cuda_driver::{L2Window, Limit};
    /// # let context = cuda_driver::Context::new(0)?;
    /// # let stream = context.new_stream()?;
    /// let table = stream.zeros::<f32>(1 << 20)?;
    /// context.set_limit(Limit::PersistingL2Size, 4 << 20)?;
    /// stream.set_l2_window(Some(L2Window::persisting(&table)))?;
    /// // Launch the kernels that read the table.
    /// stream.set_l2_window(None)?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "cuStreamSetAttribute", alias = "accessPolicyWindow")]
    pub fn set_l2_window(&self, window: Option<L2Window>) -> Result<()> {
        let mut raw = CUaccessPolicyWindow::default();
        if let Some(window) = window {
            self.check_window(window)?;
            raw = CUaccessPolicyWindow {
                base_ptr: ptr::without_provenance_mut(window.address as usize),
                num_bytes: window.bytes,
                hitRatio: window.hit_ratio,
                hitProp: match window.persists {
                    true => Property::CU_ACCESS_PROPERTY_PERSISTING,
                    false => Property::CU_ACCESS_PROPERTY_STREAMING,
                },
                missProp: Property::CU_ACCESS_PROPERTY_STREAMING,
            };
        }
        self.set_attribute(Id::CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, |to| {
            to.accessPolicyWindow = raw
        })
    }

    fn check_window(&self, window: L2Window) -> Result<()> {
        let L2Window {
            bytes, hit_ratio, ..
        } = window;
        if !(0.0..=1.0).contains(&hit_ratio) {
            refuse!("an L2 window's hit ratio is from 0 to 1, not {hit_ratio}");
        }
        let device = self.context().device();
        let most = device.attribute(DeviceAttribute::MAX_ACCESS_POLICY_WINDOW_SIZE)? as usize;
        if most == 0 {
            let ordinal = device.ordinal();
            let message =
                format!("GPU {ordinal} has no L2 windows, which need compute capability 8.0");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        if bytes > most {
            refuse!("an L2 window of {bytes} bytes is larger than this device's limit of {most}");
        }
        Ok(())
    }

    /// The window that its kernels take, if there is one.
    #[doc(alias = "cuStreamGetAttribute")]
    pub fn l2_window(&self) -> Result<Option<L2Window>> {
        let value = self.attribute(Id::CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW)?;
        // SAFETY: this is the field of that attribute.
        let raw = unsafe { value.accessPolicyWindow };
        Ok((raw.num_bytes > 0).then_some(L2Window {
            address: raw.base_ptr.addr() as u64,
            bytes: raw.num_bytes,
            hit_ratio: raw.hitRatio,
            persists: raw.hitProp == Property::CU_ACCESS_PROPERTY_PERSISTING,
        }))
    }

    /// Chooses what a thread does in [`synchronize`](Self::synchronize), for this stream alone.
    ///
    /// ```no_run
    /// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
    /// stream.set_scheduling(cuda_driver::Scheduling::Block)?; // sleep instead of spinning
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "syncPolicy")]
    pub fn set_scheduling(&self, scheduling: Scheduling) -> Result<()> {
        let (_, policy) = POLICIES
            .into_iter()
            .find(|(one, _)| *one == scheduling)
            .expect("all are listed");
        self.set_attribute(Id::CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY, |to| {
            to.syncPolicy = policy
        })
    }

    /// What [`set_scheduling`](Self::set_scheduling) chose.
    pub fn scheduling(&self) -> Result<Scheduling> {
        let value = self.attribute(Id::CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY)?;
        // SAFETY: this is the field of that attribute.
        let policy = unsafe { value.syncPolicy };
        let known = POLICIES.into_iter().find(|(_, one)| *one == policy);
        Ok(known.map_or(Scheduling::Auto, |(scheduling, _)| scheduling))
    }

    /// Puts later kernels in a domain. Before compute capability 9.0 the domains are one. Kernels that
    /// run at once in two domains need fences of system scope to see each other's writes.
    ///
    /// ```no_run
    /// # let exchange = cuda_driver::Context::new(0)?.new_stream()?;
    /// exchange.set_fence_domain(cuda_driver::FenceDomain::Remote)?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "memSyncDomain")]
    pub fn set_fence_domain(&self, domain: FenceDomain) -> Result<()> {
        let raw = CUlaunchMemSyncDomain(domain as u32);
        self.set_attribute(Id::CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN, |to| {
            to.memSyncDomain = raw
        })
    }

    /// The domain of its kernels.
    pub fn fence_domain(&self) -> Result<FenceDomain> {
        let value = self.attribute(Id::CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN)?;
        // SAFETY: this is the field of that attribute.
        Ok(match unsafe { value.memSyncDomain } {
            CUlaunchMemSyncDomain::CU_LAUNCH_MEM_SYNC_DOMAIN_REMOTE => FenceDomain::Remote,
            _ => FenceDomain::Default,
        })
    }

    /// Gives a new stream the attributes of the one that it comes from.
    pub(crate) fn inherit_attributes(&self, parent: &Self) -> Result<()> {
        if !parent.0.has_attributes.load(Ordering::Relaxed) {
            return Ok(());
        }
        self.0.has_attributes.store(true, Ordering::Relaxed);
        // SAFETY: both streams are live, and of this context.
        let copy = || Ok(unsafe { sys::cuStreamCopyAttributes(self.as_raw(), parent.as_raw()) }?);
        self.context().with_current(copy)
    }

    fn set_attribute(&self, id: Id, fill: impl FnOnce(&mut CUstreamAttrValue)) -> Result<()> {
        let mut value = CUstreamAttrValue::default();
        fill(&mut value);
        self.0.has_attributes.store(true, Ordering::Relaxed);
        // SAFETY: the stream is live, and the call reads one value. No attribute here changes results.
        let set = || Ok(unsafe { sys::cuStreamSetAttribute(self.as_raw(), id, &value) }?);
        self.context().with_current(set)
    }

    fn attribute(&self, id: Id) -> Result<CUstreamAttrValue> {
        // SAFETY: the stream is live, and the call writes one value.
        let get = |value: &mut _| unsafe { sys::cuStreamGetAttribute(self.as_raw(), id, value) };
        self.context().with_current(|| output(get))
    }
}
