//! Ordinary wgpu: a vertex buffer drawn as points of light, into a texture.

use crate::Result;

pub const WIDTH: u32 = 1280;
pub const HEIGHT: u32 = 720;
const PIXELS_PER_UNIT: f32 = 76.0;
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8UnormSrgb;

const SHADER: &str = "
override scale_x: f32;
override scale_y: f32;

struct Point {
    @builtin(position) position: vec4f,
    @location(0) light: vec3f,
}

// Each galaxy is one instance.
@vertex fn place(@location(0) star: vec2f, @builtin(instance_index) galaxy: u32) -> Point {
    let light = select(vec3f(0.03, 0.014, 0.005), vec3f(0.006, 0.014, 0.03), galaxy == 1);
    return Point(vec4f(star.x * scale_x, star.y * scale_y, 0, 1), light);
}

@fragment fn shine(point: Point) -> @location(0) vec4f {
    return vec4f(point.light, 0);
}";

/// The number of the pixel that shows this place, if one does.
pub fn pixel_at(x: f32, y: f32) -> Option<usize> {
    let (width, height) = (WIDTH as f32, HEIGHT as f32);
    let (column, row) = (
        width / 2.0 + x * PIXELS_PER_UNIT,
        height / 2.0 - y * PIXELS_PER_UNIT,
    );
    ((0.0..width).contains(&column) && (0.0..height).contains(&row))
        .then(|| row as usize * WIDTH as usize + column as usize)
}

pub struct Canvas {
    device: wgpu::Device,
    pipeline: wgpu::RenderPipeline,
    texture: wgpu::Texture,
}

impl Canvas {
    pub fn new(device: &wgpu::Device) -> Self {
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(SHADER.into()),
        });
        let scale = |pixels: u32| f64::from(2.0 * PIXELS_PER_UNIT) / f64::from(pixels);
        let options = wgpu::PipelineCompilationOptions {
            constants: &[("scale_x", scale(WIDTH)), ("scale_y", scale(HEIGHT))],
            ..Default::default()
        };
        let add = wgpu::BlendComponent {
            dst_factor: wgpu::BlendFactor::One,
            ..wgpu::BlendComponent::REPLACE
        };
        let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: options.clone(),
                buffers: &[Some(wgpu::VertexBufferLayout {
                    array_stride: 16,
                    step_mode: wgpu::VertexStepMode::Vertex,
                    attributes: &wgpu::vertex_attr_array![0 => Float32x2],
                })],
            },
            primitive: wgpu::PrimitiveState {
                topology: wgpu::PrimitiveTopology::PointList,
                ..Default::default()
            },
            depth_stencil: None,
            multisample: Default::default(),
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: options,
                targets: &[Some(wgpu::ColorTargetState {
                    blend: Some(wgpu::BlendState {
                        color: add,
                        alpha: add,
                    }),
                    ..FORMAT.into()
                })],
            }),
            multiview_mask: None,
            cache: None,
        });
        let texture = device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d {
                width: WIDTH,
                height: HEIGHT,
                depth_or_array_layers: 1,
            },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: FORMAT,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        Self {
            device: device.clone(),
            pipeline,
            texture,
        }
    }

    /// The commands of one frame. Each half of the stars has its own colour.
    pub fn draw(&self, stars: &wgpu::Buffer, count: u32) -> wgpu::CommandBuffer {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &self.texture.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations {
                    load: wgpu::LoadOp::Clear(wgpu::Color::BLACK),
                    store: wgpu::StoreOp::Store,
                },
            })],
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_vertex_buffer(0, stars.slice(..));
        pass.draw(0..count / 2, 0..1);
        pass.draw(count / 2..count, 1..2);
        drop(pass);
        encoder.finish()
    }

    /// Waits for the frames that have been submitted, and returns the last as RGBA.
    pub fn read(&self, queue: &wgpu::Queue) -> Result<Vec<u8>> {
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: u64::from(4 * WIDTH * HEIGHT),
            usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
            mapped_at_creation: false,
        });
        let layout = wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(4 * WIDTH),
            ..Default::default()
        };
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let target = wgpu::TexelCopyBufferInfo {
            buffer: &buffer,
            layout,
        };
        encoder.copy_texture_to_buffer(self.texture.as_image_copy(), target, self.texture.size());
        queue.submit([encoder.finish()]);
        // If mapping fails, so does asking for the range.
        buffer.map_async(wgpu::MapMode::Read, .., drop);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(buffer.get_mapped_range(..)?.to_vec())
    }
}
