//! The forward pass.

use super::kernels::{self, Step};
use super::matrix::Matrix;
use super::pass::{Move, Pass};
use super::spaces::Kept;
use super::weights::Weights;
use crate::cudnn::kernels::{Blend, Formula, Map};
use crate::cudnn::operand::{Space, required};
use crate::cudnn::status::{Result, known};
use crate::cudnn::types::*;
use crate::cudnn::walk::launch;

/// The lengths on the device must be those of the descriptors, so they are not read.
pub fn run(
    handle: cudnnHandle_t, network: cudnnRNNDescriptor_t, purpose: cudnnForwardMode_t, _lengths: Device<i32>,
    x_desc: cudnnRNNDataDescriptor_t, x: Device<c_void>, y_desc: cudnnRNNDataDescriptor_t, y: Device<c_void>,
    h_desc: cudnnTensorDescriptor_t, hx: Device<c_void>, hy: Device<c_void>, c_desc: cudnnTensorDescriptor_t,
    cx: Device<c_void>, cy: Device<c_void>, weight_bytes: usize, weights: Device<c_void>, workspace_bytes: usize,
    workspace: Device<c_void>, reserve_bytes: usize, reserve: Device<c_void>,
) -> Result {
    let (weights, workspace) = (Space::new(weights, weight_bytes), Space::new(workspace, workspace_bytes));
    let pass = Pass::new(handle, network, [x_desc, y_desc], weights, workspace)?;
    let (first, last) = (pass.states([h_desc, c_desc], [hx, cx])?, pass.states([h_desc, c_desc], [hy, cy])?);
    let (network, trains) = (&pass.network, known(purpose)? == Purpose::Training);
    let reserve = trains.then(|| pass.reserve(Space::new(reserve, reserve_bytes))).transpose()?;
    let dropout = if trains { network.dropout()? } else { None };
    required(x).and(required(y))?;

    let kept_input = |layer: i64| reserve.as_ref().and_then(|reserve| reserve.inputs.get(layer as usize));
    let before = |layer| kept_input(layer).map_or(pass.work.before(network, layer), |&(input, _)| input);
    pass.send_tables()?;
    pass.move_sequences(Move::Pack, (&pass.x, x), before(0))?;
    for layer in 0..network.layers {
        if let (1.., Some(dropout), Some(&(input, start))) = (layer, dropout, kept_input(layer)) {
            dropout.draw(pass.stream, start, input.count())?;
            dropout.mask(pass.stream, start, &input.operand(), &input.operand())?;
        }
        for direction in 0..network.directions() {
            let at = (layer * network.directions() + direction) as usize;
            let output = before(layer + 1).columns(direction * network.outputs, network.outputs);
            let kept = reserve.as_ref().map_or(Kept::default(), |reserve| reserve.kept[at]);
            pass.move_state(Move::Pack, first, at)?;
            sweep(&pass, direction, &pass.weights[at], &kept, before(layer), output)?;
            pass.move_state(Move::Unpack, last, at)?;
        }
    }
    pass.move_sequences(Move::Unpack, (&pass.y, y), before(network.layers))
}

/// Runs one direction of one layer through all the steps. In inference, `kept` is null.
fn sweep(pass: &Pass, direction: i64, weights: &Weights, kept: &Kept, input: Matrix, output: Matrix) -> Result {
    let (stream, work, copy) = (pass.stream, &pass.work, || Map::of(Formula::Copy, Blend::REPLACE));
    match weights.input {
        _ if input.height == 0 => {}
        Some(matrix) => work.from_input.take_product(pass, Blend::REPLACE, input, matrix.transposed())?,
        None => copy().run(stream, &work.from_input.in_pieces(pass.network.gates()), &[&input.operand()])?,
    }
    for span in pass.steps(direction) {
        let (h, from_state) = (span.of_state(work.h), span.of_state(work.from_state));
        from_state.take_product(pass, Blend::REPLACE, h, weights.recurrent.transposed())?;
        let made = match weights.projection {
            None => span.of(output),
            Some(_) if kept.unprojected.address == 0 => span.of_state(work.unprojected),
            Some(_) => span.of(kept.unprojected),
        };
        let step = Step {
            cells: pass.cells(span, kept),
            from_input: span.of(work.from_input).address,
            from_state: from_state.address,
            input_bias: weights.input_bias.unwrap_or_default().address,
            recurrent_bias: weights.recurrent_bias.unwrap_or_default().address,
            h: h.address,
            c: work.c.address,
            output: made.address,
            output_stride: made.strides[0],
            saved: span.of(kept.saved).address,
            previous_h: span.of(kept.previous_h).address,
        };
        launch(stream, kernels::cells::step(pass.instance)?, made.count(), &step)?;
        if let Some(projection) = weights.projection {
            h.take_product(pass, Blend::REPLACE, made, projection.transposed())?;
            copy().run(stream, &span.of(output).operand(), &[&h.operand()])?;
        }
    }
    Ok(())
}
