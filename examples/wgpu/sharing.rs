//! A wgpu device that shares buffers and a timeline with CUDA, through the Vulkan beneath it.

use std::os::fd::{FromRawFd, OwnedFd};

use ash::{khr, vk};
use managed_cuda::driver::Context;
use managed_cuda::driver::bytemuck::Pod;
use managed_cuda::interop::external::{
    ExternalBuffer, ExternalMemory, ExternalSemaphore, MemoryHandle, SemaphoreHandle,
};
use wgpu::hal::{api::Vulkan, vulkan};

use crate::Result;

const MEMORY_FD: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
const SEMAPHORE_FD: vk::ExternalSemaphoreHandleTypeFlags =
    vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD;

pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// The timeline, for CUDA.
    pub turns: ExternalSemaphore,
    timeline: vk::Semaphore,
}

impl Gpu {
    /// Opens the GPU that `context` is on.
    pub fn open(context: &Context) -> Result<Self> {
        let uuid = context.device().uuid()?;
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
        let adapter = (pollster::block_on(instance.enumerate_adapters(wgpu::Backends::VULKAN))
            .into_iter())
        .find(|adapter| uuid_of(adapter) == uuid.to_bytes())
        .ok_or(format!(
            "Vulkan does not list {uuid}: it needs libvulkan.so.1, and NVIDIA's graphics driver"
        ))?;

        let wanted = wgpu::DeviceDescriptor::default();
        // SAFETY: the callback only adds an extension that NVIDIA's driver has, and the device is this adapter's.
        let (device, queue) = unsafe {
            let opened = adapter
                .as_hal::<Vulkan>()
                .expect("Vulkan")
                .open_with_callback(
                    wanted.required_features,
                    &wanted.required_limits,
                    &wanted.memory_hints,
                    Some(Box::new(|args| {
                        args.extensions.push(khr::external_semaphore_fd::NAME)
                    })),
                )?;
            adapter.create_device_from_hal(opened, &wanted)
        }?;

        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(SEMAPHORE_FD);
        let info = vk::SemaphoreCreateInfo::default()
            .push_next(&mut kind)
            .push_next(&mut export);
        // SAFETY: the descriptions are complete, and the descriptor is new and a timeline's.
        let (timeline, turns) = unsafe {
            let hal = device.as_hal::<Vulkan>().expect("Vulkan");
            let (instance, raw) = (hal.shared_instance().raw_instance(), hal.raw_device());
            let timeline = raw.create_semaphore(&info, None)?;
            let info = vk::SemaphoreGetFdInfoKHR::default()
                .semaphore(timeline)
                .handle_type(SEMAPHORE_FD);
            let fd =
                khr::external_semaphore_fd::Device::new(instance, raw).get_semaphore_fd(&info)?;
            let handle = SemaphoreHandle::TimelineFd(OwnedFd::from_raw_fd(fd));
            (timeline, ExternalSemaphore::import(context, handle)?)
        };
        Ok(Self {
            device,
            queue,
            turns,
            timeline,
        })
    }

    /// One buffer of `len` elements, for wgpu and for CUDA. CUDA must fill it before wgpu reads it.
    pub fn share_buffer<T: Pod>(
        &self,
        len: usize,
        usage: wgpu::BufferUsages,
    ) -> Result<(wgpu::Buffer, ExternalBuffer<T>)> {
        use vk::BufferUsageFlags as Use;
        let size = len
            .checked_mul(size_of::<T>())
            .filter(|&size| size > 0)
            .ok_or("no buffer has that size")? as u64;
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(MEMORY_FD);
        let copies = Use::TRANSFER_SRC | Use::TRANSFER_DST;
        let shaders =
            Use::VERTEX_BUFFER | Use::INDEX_BUFFER | Use::STORAGE_BUFFER | Use::UNIFORM_BUFFER;
        let info = vk::BufferCreateInfo::default()
            .size(size)
            .usage(copies | shaders)
            .push_next(&mut external);
        // SAFETY: the descriptions are complete, and the memory is made for the buffer. wgpu takes over
        // both, and CUDA a new descriptor of the memory, with its true size.
        unsafe {
            let hal = self.device.as_hal::<Vulkan>().expect("Vulkan");
            let (instance, raw) = (hal.shared_instance().raw_instance(), hal.raw_device());
            let buffer = raw.create_buffer(&info, None)?;
            let needs = raw.get_buffer_memory_requirements(buffer);
            let kinds = instance.get_physical_device_memory_properties(hal.raw_physical_device());
            let (kind, _) = ((0..).zip(kinds.memory_types_as_slice()))
                .filter(|(index, _)| needs.memory_type_bits >> index & 1 == 1)
                .find(|(_, kind)| {
                    kind.property_flags
                        .contains(vk::MemoryPropertyFlags::DEVICE_LOCAL)
                })
                .ok_or("the GPU has no memory for the buffer")?;
            let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(MEMORY_FD);
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(kind);
            let memory = raw.allocate_memory(&info.push_next(&mut export), None)?;
            raw.bind_buffer_memory(buffer, memory, 0)?;
            let for_wgpu = self.device.create_buffer_from_hal::<Vulkan>(
                vulkan::Buffer::from_raw_managed(buffer, memory, 0, needs.size),
                &wgpu::BufferDescriptor {
                    label: None,
                    size,
                    usage,
                    mapped_at_creation: false,
                },
            );

            let info = vk::MemoryGetFdInfoKHR::default()
                .memory(memory)
                .handle_type(MEMORY_FD);
            let fd = khr::external_memory_fd::Device::new(instance, raw).get_memory_fd(&info)?;
            let handle = MemoryHandle::OpaqueFd(OwnedFd::from_raw_fd(fd));
            let imported =
                ExternalMemory::import(self.turns.context(), handle, needs.size as usize)?;
            Ok((for_wgpu, imported.map_buffer(0, len)?))
        }
    }

    /// Runs `commands` once the timeline has reached `wait`, and then sets it to `signal`.
    pub fn submit_between(&self, wait: u64, commands: wgpu::CommandBuffer, signal: u64) {
        {
            // SAFETY: nothing of the queue's is destroyed.
            let hal = unsafe { self.queue.as_hal::<Vulkan>() }.expect("Vulkan");
            hal.add_wait_semaphore(
                self.timeline,
                Some(wait),
                vk::PipelineStageFlags::ALL_COMMANDS,
            );
            hal.add_signal_semaphore(self.timeline, Some(signal));
        }
        self.queue.submit([commands]);
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        if self
            .device
            .poll(wgpu::PollType::wait_indefinitely())
            .is_ok()
        {
            // SAFETY: no submission uses the semaphore any more, and CUDA has its own reference.
            unsafe {
                let hal = self.device.as_hal::<Vulkan>().expect("Vulkan");
                hal.raw_device().destroy_semaphore(self.timeline, None);
            }
        }
    }
}

fn uuid_of(adapter: &wgpu::Adapter) -> [u8; 16] {
    let mut ids = vk::PhysicalDeviceIDProperties::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut ids);
    // SAFETY: the adapter's handles are live, and are only asked.
    unsafe {
        let hal = adapter.as_hal::<Vulkan>().expect("Vulkan");
        let instance = hal.shared_instance().raw_instance();
        instance.get_physical_device_properties2(hal.raw_physical_device(), &mut properties);
    }
    ids.device_uuid
}
