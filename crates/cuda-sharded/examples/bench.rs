//! Scratch.
#[path = "../../benchmarks/benches/gpu/sharded.rs"]
mod sharded;
fn main() -> std::process::ExitCode {
    if std::env::args().nth(1).as_deref() == Some("calls") { calls().unwrap(); return 0.into(); }
    benchmarks::Suite { name: "gpu", machine: || Ok("card".into()), rows: &[("sharded", sharded::sharded)] }.main()
}
fn calls() -> cuda_nccl::Result<()> {
    let stream = &cuda_nccl::cuda_driver::Context::new(0)?.new_stream()?;
    let world = cuda_nccl::Communicator::for_devices(&[stream.context().clone()])?.remove(0);
    let (x, mut y) = (stream.zeros::<f32>(256)?, stream.zeros::<f32>(256)?);
    for _ in 0..3 {
        let t = std::time::Instant::now();
        for _ in 0..500 { world.group().send(&x, 0)?.receive(&mut y, 0)?.enqueue(stream)?; }
        println!("send to self {:?}", t.elapsed() / 500);
    }
    Ok(())
}
