//! The functions that a [transform](crate::fft) calls at each of its points.
//!
//! One takes its own arguments, then a `line` and a `point`, and then what a transform has `given`
//! there, if anything. The last of a transform's stores its outputs, and the others return their
//! one. With a width of 2 it does two neighbouring real points, as the parts of a complex number.
//!
//! A branch in a piece would make each of a thread's loads wait for the one before. So the first
//! piece has a second function that only reads, which the transform calls for all its points first.

use rustc_hash::FxHashMap;

use super::analysis::Analysis;
use super::arguments::Grid;
use super::calls;
use super::items::Items;
use super::writer::{Counter, Writer, value_name};
use crate::fft::Piece;
use crate::fused::{FusedKernel, Operation, ValueId};
use crate::launch::{Argument, Buffer};
use crate::thread::{
    Build, Expr, Function, Memory, Name, Node, Parameter, Place, Role, Space, Statement, Type,
};
use crate::{BinaryOp, Profile, Result, ScalarType, UnaryOp};

pub(crate) struct PieceFunction {
    pub(crate) function: Function,
    /// What to pass for its own parameters, numbered as if it were a kernel by itself.
    pub(crate) arguments: Vec<Argument>,
    /// The function that reads ahead for it. It takes the same parameters.
    pub(crate) reader: Option<Function>,
    /// The private memory, passed last, in which that leaves what it has read.
    pub(crate) ahead: Vec<Memory>,
}

/// The type of an index, the functions that the pieces call, and those of the pieces.
pub(crate) fn piece_functions(
    pieces: &[Piece],
    widths: impl Iterator<Item = usize>,
    profile: &Profile,
) -> Result<(ScalarType, Vec<Function>, Vec<PieceFunction>)> {
    let mut callees = Vec::new();
    for (number, piece) in pieces.iter().enumerate() {
        let mut own = calls::named(&piece.kernel)?;
        for callee in &mut own {
            callee.function.name = callee.function.name.and(("of", number));
        }
        callees.push(own);
    }
    let mut analyses: Vec<_> = (pieces.iter().zip(&callees))
        .map(|(piece, callees)| Analysis::of_function(&piece.kernel, callees, profile))
        .collect();
    let wide = analyses.iter().any(|analysis| analysis.wide);
    let mut functions = Vec::new();
    for (number, (analysis, width)) in analyses.iter_mut().zip(widths).enumerate() {
        analysis.wide = wide;
        let stores = number == pieces.len() - 1;
        let mut written = write(analysis, &pieces[number], width, stores)?;
        written.function.name = ("piece", number).into();
        functions.push(written);
    }
    let index = analyses[0].index_type();
    let called = callees.into_iter().flatten().map(|callee| callee.function);
    Ok((index, called.collect(), functions))
}

fn write(
    analysis: &Analysis<'_>,
    piece: &Piece,
    width: usize,
    stores: bool,
) -> Result<PieceFunction> {
    let (kernel, mut writer) = (analysis.kernel, Writer::new(analysis, Buffer::Input));
    writer.define_uniform_values();
    let counters = [("line", 0), ("point", 1)].map(|(name, axis)| Counter {
        name,
        axes: vec![axis],
    });
    let mut items = Items {
        count: 1,
        width,
        axis: 1,
        variables: Vec::new(),
        live: Expr::truth(true),
        counters: counters.into(),
    };
    let is_given =
        |&node: &ValueId| (analysis.load(node)).is_some_and(|it| Some(it.input) == piece.given);
    let (given, mut reads): (Vec<_>, Vec<_>) = analysis.reads.iter().copied().partition(is_given);

    let mut parameters = ["line", "point"]
        .map(|it| Parameter::Value(it.into(), Type::Index))
        .to_vec();
    if let Some(input) = piece.given {
        let element = kernel.structure.inputs[input];
        let value = Expr::variable("given", together(element.scalar, width));
        parameters.push(Parameter::Value("given".into(), value.ty()));
        let run = registers(&mut writer, "taken", Type::run(element, width));
        match width {
            1 => writer.store(&run, value),
            _ => (0..width).for_each(|lane| writer.store(&run.lane(lane), value.part(lane))),
        }
        (writer.held).extend(given.iter().map(|&node| (node, items.lane(&run))));
    }

    let elements = (kernel.structure.outputs.iter()).map(|output| kernel.element(output.value));
    let sizes: Vec<_> = elements.clone().map(|element| element.size()).collect();
    let moves_as_run =
        |reads: &[ValueId], sizes: &[usize]| analysis.run_width(1, reads, sizes, false) >= width;
    let store = piece.store().filter(|_| stores);
    let is_lane_by_lane = store.is_some() && !moves_as_run(&given, &sizes);
    reads.retain(|&node| !is_lane_by_lane && moves_as_run(&[node], &[]));
    let (mut reader, mut ahead) = (None, Vec::new());
    if piece.given.is_none() {
        let mut body = writer.statements().clone();
        body.extend(writer.nested(|writer| ahead = read_early(writer, &items, &reads)));
        reader = Some(body);
        reads.retain(|node| !writer.held.contains_key(node));
    }
    let results = elements.enumerate().map(|(number, element)| {
        let width = if is_lane_by_lane { 1 } else { width };
        registers(&mut writer, ("result", number), Type::run(element, width))
    });
    let results: Vec<_> = results.collect();

    let compute = |writer: &mut Writer<'_>, items: &Items| {
        writer.define_varying_values();
        for (output, result) in kernel.structure.outputs.iter().zip(&results) {
            writer.store(&items.lane(result), writer.value(output.value));
        }
    };
    let compute_all = |writer: &mut Writer<'_>, items: &Items| {
        writer.read_ahead(items, &reads);
        writer.block(None, |writer| {
            writer.each_lane(items, |writer| compute(writer, items))
        });
    };
    // Runs `inside` where the current point is stored, and then stores the results.
    let storing = |writer: &mut Writer<'_>, width: usize, inside: &dyn Fn(&mut Writer<'_>)| {
        let store = store.expect("the last piece stores");
        let position = writer.form(store.address);
        let guard = store.guard.map(|guard| writer.guard(guard));
        writer.when(guard.unwrap_or(Expr::truth(true)), |writer| {
            inside(writer);
            for (number, (output, result)) in
                kernel.structure.outputs.iter().zip(&results).enumerate()
            {
                let buffer = writer.output(kernel.element(output.value), Buffer::Output(number));
                writer.store(&buffer.run(&position, width), result.load());
            }
        });
    };
    let mut result = None;
    if is_lane_by_lane {
        let lanes = items.clone();
        items.width = 1;
        writer.each_lane(&lanes, |writer| {
            storing(writer, 1, &|it| compute(it, &items))
        });
    } else if stores {
        writer.each_live_item(&items, |it| {
            storing(it, width, &|it| compute_all(it, &items))
        });
    } else {
        compute_all(&mut writer, &items);
        let value = match width {
            1 => results[0].load(),
            _ => {
                let lanes = [0, 1].map(|lane| results[0].lane(lane).load());
                Expr::compose(together(lanes[0].scalar(), width).into(), lanes)
            }
        };
        result = Some(value.ty());
        writer.push(Statement::Return(Some(value)));
    }

    let (groups, threads) = (1, 1);
    let (mut function, launch) = writer.finish("piece", Grid { groups, threads })?;
    let inline = true;
    function.role = Role::Called { result, inline };
    function.parameters.extend(parameters);
    let passed = |it: &Memory| Memory::buffer(it.name, it.ty, Space::Private, true).into();
    function.parameters.extend(ahead.iter().map(passed));
    if !stores {
        simplify_products(kernel, &mut function.body);
    }
    let reader = reader.map(|body| {
        let (result, parameters) = (None, function.parameters.clone());
        let empty = Function::new("read_ahead", Role::Called { result, inline }, parameters);
        Function { body, ..empty }
    });
    Ok(PieceFunction {
        function,
        arguments: launch.arguments,
        reader,
        ahead,
    })
}

/// Loads into private memory the inputs that differ from line to line, as far as registers allow, and
/// leaves them held there. Those among `runs` can be read whole.
fn read_early(writer: &mut Writer<'_>, items: &Items, runs: &[ValueId]) -> Vec<Memory> {
    let kernel = writer.kernel;
    let mut spare = 2 * kernel.element(kernel.structure.outputs[0].value).size();
    let streamed = writer.analysis.addresses().filter(|&(node, address)| {
        let size = kernel.element(node).size();
        let is_taken = (address.step(0) != 0 || kernel.domain[0] == 1) && size <= spare;
        spare -= if is_taken { size } else { 0 };
        is_taken
    });
    let nodes: Vec<_> = streamed.map(|(node, _)| node).collect();
    let memory = |&node: &ValueId| {
        let (element, lengths) = (kernel.element(node), [items.width]);
        Memory::fixed(("ahead", node), element, Space::Private, &lengths)
    };
    let memories: Vec<_> = nodes.iter().map(memory).collect();

    let whole = nodes.iter().copied().filter(|node| runs.contains(node));
    writer.read_ahead(items, &whole.collect::<Vec<_>>());
    writer.each_lane(items, |writer| {
        let lane = (items.lanes().counter()).unwrap_or(Expr::whole(Type::Index, 0));
        for (&node, memory) in nodes.iter().zip(&memories) {
            let held = writer.held.get(&node).map(Place::load);
            let value = held.unwrap_or_else(|| writer.read(node, None));
            let place = memory.clone().place().at(&lane);
            writer.store(&place, value);
            writer.held.insert(node, place);
        }
    });
    memories
}

/// Drops the care that complex products take over infinities and overflow, where they only go into
/// a transform. Its own products take none, so a line that would need it is lost in any case.
fn simplify_products(kernel: &FusedKernel, body: &mut [Statement]) {
    use Operation::{Binary, Cast, Select, Unary};

    let instructions = &kernel.structure.instructions;
    let mut is_seen = vec![false; instructions.len()];
    let mut products = FxHashMap::default();
    for (id, instruction) in instructions.iter().enumerate().rev() {
        let passes_on = instruction.element.scalar.is_complex() && !is_seen[id];
        match instruction.operation {
            Binary(BinaryOp::Mul, operands) if passes_on => {
                let is_real = |it| matches!(*kernel.operation(it), Cast(from) if !kernel.element(from).scalar.is_complex());
                products.insert(value_name(kernel, id), operands.map(is_real));
            }
            Binary(BinaryOp::Add | BinaryOp::Sub, _) | Select(_) if passes_on => {}
            Unary(UnaryOp::Neg | UnaryOp::Conj, _) if passes_on => {}
            ref other => other.operands().iter().for_each(|&it| is_seen[it] = true),
        }
    }

    let mut lists = vec![body];
    while let Some(list) = lists.pop() {
        for statement in list {
            match statement {
                Statement::Block(_, inner) | Statement::For(_, inner) => lists.push(inner),
                Statement::Let(name, value) => {
                    if let (Some(&is_real), Node::Binary(_, factors)) =
                        (products.get(name), value.node())
                    {
                        *value = plain_product(factors, is_real);
                    }
                }
                _ => {}
            }
        }
    }
}

fn plain_product(factors: &[Expr; 2], is_real: [bool; 2]) -> Expr {
    let [[a, b], [c, d]] = factors.each_ref().map(|it| [it.part(0), it.part(1)]);
    let parts = match is_real {
        [true, _] => [&a * c, a * d],
        [_, true] => [a * &c, b * c],
        _ => [
            a.mul_add(&c, &(&b * &d).unary(UnaryOp::Neg)),
            a.mul_add(&d, &(b * c)),
        ],
    };
    Expr::compose(factors[0].scalar().into(), parts)
}

/// The type that holds `width` points.
fn together(scalar: ScalarType, width: usize) -> ScalarType {
    scalar.complex().filter(|_| width == 2).unwrap_or(scalar)
}

fn registers(writer: &mut Writer<'_>, name: impl Into<Name>, ty: Type) -> Place {
    writer.declare(Memory::fixed(name, ty, Space::Private, &[]))
}
