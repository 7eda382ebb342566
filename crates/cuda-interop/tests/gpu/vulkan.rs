//! As much of Vulkan as it takes to export memory and semaphores, and to copy. A failed call panics.
//!
//! Its objects last as long as the process, unless a test frees them.

use std::error::Error;
use std::os::fd::{FromRawFd, OwnedFd};
use std::slice;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use ash::{khr, vk};
use cuda_driver::{Context, Device, Result};
use cuda_interop::external::{ExternalMemory, ExternalSemaphore, MemoryHandle, SemaphoreHandle};

const MEMORY_FD: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
const SEMAPHORE_FD: vk::ExternalSemaphoreHandleTypeFlags =
    vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD;

/// Vulkan, or else the test ends as ignored.
macro_rules! vulkan {
    () => {
        match $crate::vulkan::Vulkan::get() {
            Ok(vulkan) => vulkan,
            Err(reason) => return test_support::skip(reason),
        }
    };
}
pub(crate) use vulkan;

pub(crate) struct Vulkan {
    _entry: ash::Entry,
    instance: ash::Instance,
    pub(crate) device: ash::Device,
    memory_types: vk::PhysicalDeviceMemoryProperties,
    queue: vk::Queue,
    pool: vk::CommandPool,
}

/// A buffer or an image, bound to exportable memory.
pub(crate) struct Bound<T> {
    pub(crate) raw: T,
    pub(crate) memory: vk::DeviceMemory,
    pub(crate) offset: usize,
    /// Of all the memory.
    pub(crate) size: usize,
    is_dedicated: bool,
}

/// A semaphore and its value, which a binary one ignores.
pub(crate) type Point = Option<(vk::Semaphore, u64)>;

impl Vulkan {
    /// Vulkan on GPU 0, for one test at a time, or why there is none.
    pub(crate) fn get() -> Result<MutexGuard<'static, Self>, String> {
        static ONE: LazyLock<Result<Mutex<Vulkan>, String>> = LazyLock::new(|| {
            (Vulkan::open().map(Mutex::new)).map_err(|error| format!("no Vulkan: {error}"))
        });
        Ok((ONE.as_ref()?.lock()).unwrap_or_else(PoisonError::into_inner))
    }

    fn open() -> Result<Self, Box<dyn Error>> {
        let uuid = Device::new(0)?.uuid()?.to_bytes();
        // SAFETY: each call gets live handles and complete descriptions. NVIDIA's first family of
        // queues does everything.
        unsafe {
            let entry = ash::Entry::load()?;
            let version = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
            let info = vk::InstanceCreateInfo::default().application_info(&version);
            let instance = entry.create_instance(&info, None)?;
            let is_ours = |&physical: &vk::PhysicalDevice| {
                let mut ids = vk::PhysicalDeviceIDProperties::default();
                let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut ids);
                instance.get_physical_device_properties2(physical, &mut all);
                ids.device_uuid == uuid
            };
            let physical = (instance
                .enumerate_physical_devices()?
                .into_iter()
                .find(is_ours))
            .ok_or("it has no driver for GPU 0")?;
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let extensions = [
                khr::external_memory_fd::NAME,
                khr::external_semaphore_fd::NAME,
            ];
            let extensions = extensions.map(|name| name.as_ptr());
            let mut features =
                vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true);
            let info = (vk::DeviceCreateInfo::default().queue_create_infos(&queues))
                .enabled_extension_names(&extensions)
                .push_next(&mut features);
            let device = instance.create_device(physical, &info, None)?;
            Ok(Self {
                memory_types: instance.get_physical_device_memory_properties(physical),
                queue: device.get_device_queue(0, 0),
                pool: device.create_command_pool(&Default::default(), None)?,
                _entry: entry,
                instance,
                device,
            })
        }
    }

    fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
        info: vk::MemoryAllocateInfo<'_>,
    ) -> vk::DeviceMemory {
        let mut kinds = (0..).zip(self.memory_types.memory_types_as_slice());
        let (kind, _) = kinds
            .find(|(index, kind)| {
                needs.memory_type_bits >> index & 1 == 1 && kind.property_flags.contains(flags)
            })
            .unwrap();
        let info = info.allocation_size(needs.size).memory_type_index(kind);
        // SAFETY: the description is complete.
        unsafe { self.device.allocate_memory(&info, None) }.unwrap()
    }

    /// Memory for one object, which lies at an offset unless the memory is dedicated to it.
    fn exportable<T>(
        &self,
        raw: T,
        mut needs: vk::MemoryRequirements,
        offset: u64,
        mut dedicated: Option<vk::MemoryDedicatedAllocateInfo<'_>>,
    ) -> Bound<T> {
        let is_dedicated = dedicated.is_some();
        let offset = if is_dedicated {
            0
        } else {
            offset.next_multiple_of(needs.alignment)
        };
        needs.size += offset;
        let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(MEMORY_FD);
        let mut info = vk::MemoryAllocateInfo::default().push_next(&mut export);
        if let Some(dedicated) = &mut dedicated {
            info = info.push_next(dedicated);
        }
        Bound {
            raw,
            memory: self.allocate(needs, vk::MemoryPropertyFlags::DEVICE_LOCAL, info),
            offset: offset as usize,
            size: needs.size as usize,
            is_dedicated,
        }
    }

    fn unbound_buffer(
        &self,
        bytes: usize,
        info: vk::BufferCreateInfo<'_>,
    ) -> (vk::Buffer, vk::MemoryRequirements) {
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        // SAFETY: the description is complete.
        unsafe {
            let raw = self
                .device
                .create_buffer(&info.size(bytes as u64).usage(usage), None)
                .unwrap();
            (raw, self.device.get_buffer_memory_requirements(raw))
        }
    }

    /// A buffer at the start of its memory.
    pub(crate) fn buffer(&self, bytes: usize, is_dedicated: bool) -> Bound<vk::Buffer> {
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(MEMORY_FD);
        let (raw, needs) = self.unbound_buffer(
            bytes,
            vk::BufferCreateInfo::default().push_next(&mut external),
        );
        let dedicated =
            is_dedicated.then(|| vk::MemoryDedicatedAllocateInfo::default().buffer(raw));
        let bound = self.exportable(raw, needs, 0, dedicated);
        // SAFETY: the memory was made for it.
        unsafe { self.device.bind_buffer_memory(raw, bound.memory, 0) }.unwrap();
        bound
    }

    /// An image of `u32`s in the general layout, which is not at the start of its memory unless that is dedicated.
    pub(crate) fn image(
        &self,
        info: vk::ImageCreateInfo<'_>,
        is_dedicated: bool,
    ) -> Bound<vk::Image> {
        let mut external = vk::ExternalMemoryImageCreateInfo::default().handle_types(MEMORY_FD);
        let copies = vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
        let info = (info
            .format(vk::Format::R32_UINT)
            .samples(vk::SampleCountFlags::TYPE_1))
        .usage(info.usage | copies)
        .push_next(&mut external);
        // SAFETY: the descriptions are complete, and the memory is made for the image.
        unsafe {
            let raw = self.device.create_image(&info, None).unwrap();
            let dedicated =
                is_dedicated.then(|| vk::MemoryDedicatedAllocateInfo::default().image(raw));
            let bound = self.exportable(
                raw,
                self.device.get_image_memory_requirements(raw),
                1,
                dedicated,
            );
            self.device
                .bind_image_memory(raw, bound.memory, bound.offset as u64)
                .unwrap();
            let all = (vk::ImageSubresourceRange::default()
                .aspect_mask(vk::ImageAspectFlags::COLOR))
            .level_count(info.mip_levels)
            .layer_count(info.array_layers);
            let barrier = (vk::ImageMemoryBarrier::default().new_layout(vk::ImageLayout::GENERAL))
                .image(raw)
                .subresource_range(all);
            self.submit(None, None, |commands| self.barrier(commands, &[barrier]));
            self.finish();
            bound
        }
    }

    /// Runs `record` on a buffer that holds `words`, waits for it, and reads them back.
    pub(crate) fn through_host(
        &self,
        words: &mut [u32],
        wait: Point,
        record: impl FnOnce(vk::CommandBuffer, vk::Buffer),
    ) {
        use vk::MemoryPropertyFlags as Flags;
        let (raw, needs) = self.unbound_buffer(size_of_val(words), Default::default());
        let memory = self.allocate(
            needs,
            Flags::HOST_VISIBLE | Flags::HOST_COHERENT,
            Default::default(),
        );
        // SAFETY: the memory holds the words, and the host leaves it alone while the queue runs.
        unsafe {
            self.device.bind_buffer_memory(raw, memory, 0).unwrap();
            let start = self
                .device
                .map_memory(memory, 0, vk::WHOLE_SIZE, Default::default());
            let start = start.unwrap().cast::<u32>();
            start.copy_from(words.as_ptr(), words.len());
            self.submit(wait, None, |commands| record(commands, raw));
            self.finish();
            words.copy_from_slice(slice::from_raw_parts(start, words.len()));
            self.device.destroy_buffer(raw, None);
            self.device.free_memory(memory, None);
        }
    }

    pub(crate) fn import<T>(&self, context: &Context, bound: &Bound<T>) -> Result<ExternalMemory> {
        let info = vk::MemoryGetFdInfoKHR::default()
            .memory(bound.memory)
            .handle_type(MEMORY_FD);
        let calls = khr::external_memory_fd::Device::new(&self.instance, &self.device);
        // SAFETY: the descriptor is new, and is of this memory.
        unsafe {
            let handle =
                MemoryHandle::OpaqueFd(OwnedFd::from_raw_fd(calls.get_memory_fd(&info).unwrap()));
            match bound.is_dedicated {
                true => ExternalMemory::import_dedicated(context, handle, bound.size),
                false => ExternalMemory::import(context, handle, bound.size),
            }
        }
    }

    /// A new semaphore, as Vulkan and we know it.
    pub(crate) fn semaphore(
        &self,
        context: &Context,
        kind: vk::SemaphoreType,
    ) -> Result<(vk::Semaphore, ExternalSemaphore)> {
        let mut typed = vk::SemaphoreTypeCreateInfo::default().semaphore_type(kind);
        let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(SEMAPHORE_FD);
        let info = vk::SemaphoreCreateInfo::default()
            .push_next(&mut typed)
            .push_next(&mut export);
        let calls = khr::external_semaphore_fd::Device::new(&self.instance, &self.device);
        // SAFETY: the descriptions are complete, and the descriptor is new and of this kind.
        unsafe {
            let raw = self.device.create_semaphore(&info, None).unwrap();
            let info = vk::SemaphoreGetFdInfoKHR::default()
                .semaphore(raw)
                .handle_type(SEMAPHORE_FD);
            let fd = OwnedFd::from_raw_fd(calls.get_semaphore_fd(&info).unwrap());
            let handle = match kind {
                vk::SemaphoreType::TIMELINE => SemaphoreHandle::TimelineFd(fd),
                _ => SemaphoreHandle::BinaryFd(fd),
            };
            Ok((raw, ExternalSemaphore::import(context, handle)?))
        }
    }

    /// Orders all earlier commands before all later ones.
    pub(crate) fn barrier(
        &self,
        commands: vk::CommandBuffer,
        images: &[vk::ImageMemoryBarrier<'_>],
    ) {
        let stage = vk::PipelineStageFlags::ALL_COMMANDS;
        let any = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE;
        let memory = [vk::MemoryBarrier::default()
            .src_access_mask(any)
            .dst_access_mask(any)];
        // SAFETY: the buffer is recording.
        unsafe {
            let later = stage | vk::PipelineStageFlags::HOST;
            (self.device).cmd_pipeline_barrier(
                commands,
                stage,
                later,
                Default::default(),
                &memory,
                &[],
                images,
            );
        }
    }

    pub(crate) fn submit(
        &self,
        wait: Point,
        signal: Point,
        record: impl FnOnce(vk::CommandBuffer),
    ) {
        let (waits, wait_values): (Vec<_>, Vec<_>) = wait.into_iter().unzip();
        let (signals, signal_values): (Vec<_>, Vec<_>) = signal.into_iter().unzip();
        let mut values = (vk::TimelineSemaphoreSubmitInfo::default())
            .wait_semaphore_values(&wait_values)
            .signal_semaphore_values(&signal_values);
        let stages = [vk::PipelineStageFlags::ALL_COMMANDS];
        let one = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.pool)
            .command_buffer_count(1);
        // SAFETY: the descriptions are complete, and one test at a time has the pool and the queue.
        unsafe {
            let commands = self.device.allocate_command_buffers(&one).unwrap();
            self.device
                .begin_command_buffer(commands[0], &Default::default())
                .unwrap();
            record(commands[0]);
            self.barrier(commands[0], &[]);
            self.device.end_command_buffer(commands[0]).unwrap();
            let info = (vk::SubmitInfo::default().command_buffers(&commands))
                .wait_dst_stage_mask(&stages[..waits.len()])
                .wait_semaphores(&waits)
                .signal_semaphores(&signals)
                .push_next(&mut values);
            self.device
                .queue_submit(self.queue, &[info], vk::Fence::null())
                .unwrap();
        }
    }

    pub(crate) fn finish(&self) {
        // SAFETY: one test at a time has the queue.
        unsafe { self.device.queue_wait_idle(self.queue) }.unwrap();
    }
}
