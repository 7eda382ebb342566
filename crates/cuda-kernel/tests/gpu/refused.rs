// Not a module: `refusals.rs` has rustc check it.
use cuda_kernel::prelude::*;

#[kernel]
fn reads_what_it_writes(block: &mut Block<32>) {
    let mut s = block.shared([0; 32]);
    block.each(s.by_position(), |t, own| *own = s[31 - t.rank()]); //~ as immutable
}

#[kernel]
fn writes_without_a_part(block: &mut Block<32>, out: &mut [u32]) {
    block.threads(|t| out[0] = t.rank() as u32); //~ `Fn` closures cannot mutate
}

#[kernel]
fn takes_two_parts_of_one(block: &mut Block<32>, out: &mut [u32]) {
    block.each((out.by_position(), out.by_warp()), |_, _| {}); //~ more than once
}

#[kernel]
fn diverges(block: &mut Block<32>) {
    let own = block.threads(|t| t.rank());
    block.threads(|t| if t.rank() == 0 { block.shuffle(&own, 0); }); //~ cannot borrow
}

/// The function itself calls the unmarked method, which borrows nothing.
trait Hides: Sized {
    fn by_position(&self) -> std::slice::IterMut<'static, u32> { [].iter_mut() }
}
impl Hides for Shared<[u32; 32]> {}

#[kernel]
fn races_only_on_the_device(block: &mut Block<32>) {
    let mut s = block.shared([0u32; 32]);
    block.each(s.by_position(), |t, own| *own = s[31 - t.rank()]); //~ as immutable
}

#[kernel] //~ borrowed data escapes
fn keeps_an_output(_: Thread, out: &'static mut u32) {
    *out = 1;
}

mod alone {
    fn unmarked() {}
    #[cuda_kernel::device]
    fn calls() { unmarked() } //~ unmarked
}

#[allow(non_upper_case_globals)]
const lowercase: u32 = 1;
#[derive(Clone, Copy, PartialEq)]
struct Plain(u32);

#[device]
fn calls(x: &mut [u32]) {
    x.to_vec(); //~ to_vec_on_device
    for _ in 0.. {} //~ cannot loop over
    x.iter().map(|x| x + 1).step_by(2); //~ step_by_on_device
}

#[device]
fn values(x: u32) {
    let _ = 1u128; //~ is not a number that a device has
    let _ = Plain(1); //~ cannot make a `Plain`
    let _: Result<u32, u32> = Ok(1); //~ cannot make a `Result
    let _ = (1, 2) < (3, 4); //~ can only order and print numbers
}

#[device]
fn operators<T: std::ops::Add<Output = T>>(a: T, b: T) -> T {
    a + b //~ lacks this operator on a device
}

#[device]
fn mistakes_a_constant(x: u32) -> u32 {
    match x { lowercase => 1, _ => 0 } //~ cannot shadow constants
}

#[device]
fn text() { let _ = "a"; } //~ device code has no text
#[device]
fn allocates() { vec![1]; } //~ cannot call `vec!`
#[device]
fn unchecked(x: &[u32]) -> u32 { *x.get_unchecked(0) } //~ is unsafe and requires unsafe
#[device]
fn passes_a_function(x: Option<f32>) { let root = f32::sqrt; } //~ pass a closure
#[device]
fn conditional() { #[cfg(any())] panic!(); } //~ cannot hold `#[cfg]`
#[kernel]
fn returns(_: Thread) -> u32 { 1 } //~ a kernel returns nothing
#[kernel]
fn borrows_a_value(_: Thread, x: &u32) {} //~ takes this by value

#[kernel]
fn shares_among_one(_: Thread, s: Shared<[u32]>) {} //~ only a block kernel takes a `Shared`
#[kernel(quick)] //~ the only option
fn optional(_: Thread) {}

/// The functions themselves call what is safe, and their devices would not.
mod hidden {
    use cuda_kernel::prelude::*;
    trait Safe { fn get_unchecked(&self, _: usize) -> &u32 { &0 } }
    impl Safe for [u32; 2] {}
    #[device]
    fn method(x: [u32; 2]) -> u32 { *x.get_unchecked(9) } //~ is unsafe and requires unsafe

    macro_rules! cuda { ($($all:tt)*) => {} }
    #[device]
    fn text() { cuda!("*(int*)0 = 1;", ()); } //~ is unsafe and requires unsafe
}

/// The call is of the function, which the macro's variable does not hide.
mod hygiene {
    #[cuda_kernel::device]
    fn twice(x: u32) -> u32 { 2 * x }
    macro_rules! around { ($call:expr) => { #[cuda_kernel::device] fn f() -> u32 { let twice = |x: u32| x; $call } } }
    around!(twice(1)); //~ mismatched types
}

#[kernel]
unsafe fn risky(_: Thread) {}
fn launches_it() { risky::launch(&Cpu::new(), Domain::cover(1), ()); } //~ is unsafe and requires unsafe

#[device]
trait Defaulted {
    fn get(&self) -> u32 { 1 }
}
impl Defaulted for Plain { //~ this_impl_needs_the_device_attribute
    fn get(&self) -> u32 { 2 }
}

mod namesake {
    pub trait Neg { fn neg(self, out: &mut u32); }
    #[cuda_kernel::device] //~ `Plain: namesake::Neg` is not satisfied
    impl Neg for super::Plain { fn neg(self, out: &mut u32) { *out = 1; } } //~ has 2 parameters
}

fn launches() {
    writes_without_a_part::launch(&Cpu::new(), Domain::blocks(1), (&[0u32],)); //~ is not
}
