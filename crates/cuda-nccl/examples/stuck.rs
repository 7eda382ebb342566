//! Scratch.
use cuda_nccl::{Reduction::Sum, Rendezvous, cuda_driver::Context};
use std::time::{Duration, Instant};
fn main() -> cuda_nccl::Result<()> {
    let stream = &Context::new(0)?.new_stream()?;
    let world = Rendezvous::from_env()?.connect(stream.context())?;
    for case in std::env::args().skip(1) {
        let part = world.split(0, 0)?;
        let mut value = stream.upload(&[1u32])?;
        part.all_reduce_in_place(stream, &mut value, Sum)?;
        part.synchronize(stream)?;
        unsafe { part.set_checked(false) };
        let graph = (case == "graph")
            .then(|| stream.capture(|s| part.all_reduce_in_place(s, &mut value, Sum)))
            .transpose()?;
        if world.rank() == 0 {
            part.set_timeout(Duration::from_millis(300));
            let t = Instant::now();
            let say = |what: &str| println!("{case} {:?}: {what}", t.elapsed());
            match &graph {
                Some(g) => g.launch(stream)?,
                None => part.all_reduce_in_place(stream, &mut value, Sum)?,
            }
            match &*case {
                "flood" => {
                    let mut n = 0;
                    while part.all_reduce_in_place(stream, &mut value, Sum).is_ok() {
                        n += 1
                    }
                    say(&format!("{n} calls"))
                }
                "fills" => {
                    for _ in 0..3000 {
                        stream.fill(&mut value, 1)?;
                    }
                    say("filled")
                }
                "context" => say(&format!("{:?}", stream.context().synchronize())),
                "module" => {
                    drop(stream.context().load_ptx(".version 7.0\n.target sm_50\n.address_size 64\n.global .u32 x;\n.visible .entry k() { ret; }")?);
                    say("unloaded")
                }
                _ => {}
            }
            say(&format!("{:?}", stream.synchronize()));
            drop(graph);
            say("graph dropped");
            drop(part);
            say("dropped");
            world.broadcast(stream, &mut stream.alloc::<u8>(0)?, 0)?;
        } else {
            world.broadcast(stream, &mut stream.alloc::<u8>(0)?, 0)?;
            drop(graph);
        }
    }
    Ok(())
}
