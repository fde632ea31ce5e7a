//! The gradients: first those of the data, and then those of the weights.
//!
//! The forward pass has kept all that they need in the reserve, so x, y and the first states are not read.

use super::kernels::{self, StepBack};
use super::matrix::Matrix;
use super::pass::{Move, Pass};
use super::spaces::Kept;
use super::weights::Weights;
use crate::cudnn::kernels::{Blend, Formula, Map, ReduceOp};
use crate::cudnn::operand::{Operand, Space, required};
use crate::cudnn::reduction::Reduction;
use crate::cudnn::status::{Result, known, supported};
use crate::cudnn::types::*;
use crate::cudnn::walk::launch;

pub fn data(
    handle: cudnnHandle_t, network: cudnnRNNDescriptor_t, _lengths: Device<i32>, y_desc: cudnnRNNDataDescriptor_t,
    _y: Device<c_void>, dy: Device<c_void>, x_desc: cudnnRNNDataDescriptor_t, dx: Device<c_void>,
    h_desc: cudnnTensorDescriptor_t, _hx: Device<c_void>, dhy: Device<c_void>, dhx: Device<c_void>,
    c_desc: cudnnTensorDescriptor_t, _cx: Device<c_void>, dcy: Device<c_void>, dcx: Device<c_void>,
    weight_bytes: usize, weights: Device<c_void>, workspace_bytes: usize, workspace: Device<c_void>,
    reserve_bytes: usize, reserve: Device<c_void>,
) -> Result {
    let (weights, workspace) = (Space::new(weights, weight_bytes), Space::new(workspace, workspace_bytes));
    let pass = Pass::new(handle, network, [x_desc, y_desc], weights, workspace)?;
    let (last, first) = (pass.states([h_desc, c_desc], [dhy, dcy])?, pass.states([h_desc, c_desc], [dhx, dcx])?);
    let (network, reserve) = (&pass.network, pass.reserve(Space::new(reserve, reserve_bytes))?);
    let dropout = network.dropout()?;
    required(dx).and(required(dy))?;

    pass.send_tables()?;
    pass.move_sequences(Move::Pack, (&pass.y, dy), pass.work.before(network, network.layers))?;
    for layer in (0..network.layers).rev() {
        let [dinput, doutput] = [layer, layer + 1].map(|layer| pass.work.before(network, layer));
        for direction in 0..network.directions() {
            let at = (layer * network.directions() + direction) as usize;
            let (weights, kept) = (&pass.weights[at], &reserve.kept[at]);
            pass.move_state(Move::Pack, last, at)?;
            sweep(&pass, direction, weights, kept, doutput.columns(direction * network.outputs, network.outputs))?;
            pass.move_state(Move::Unpack, first, at)?;

            let ([dgates, _], blend) =
                (kept.gradients(network), if direction == 0 { Blend::REPLACE } else { Blend::ADD });
            match weights.input {
                _ if dinput.height == 0 => {}
                Some(matrix) => dinput.take_product(&pass, blend, dgates, matrix)?,
                None => sum(&pass, &dgates.in_pieces(network.gates()), dinput, blend)?,
            }
        }
        if let (1.., Some(dropout)) = (layer, dropout) {
            dropout.mask(pass.stream, reserve.inputs[layer as usize].1, &dinput.operand(), &dinput.operand())?;
        }
    }
    pass.move_sequences(Move::Unpack, (&pass.x, dx), pass.work.before(network, 0))
}

/// Runs one direction of one layer back through all the steps, and leaves the gates' gradients in `kept`.
fn sweep(pass: &Pass, direction: i64, weights: &Weights, kept: &Kept, doutput: Matrix) -> Result {
    let (stream, work) = (pass.stream, &pass.work);
    let [_, dgates] = kept.gradients(&pass.network);
    for span in pass.steps(direction).into_iter().rev() {
        let (dh, doutput) = (span.of_state(work.h), span.of(doutput));
        let (dmade, doutput, blend) = match weights.projection {
            None => (dh, doutput, Blend::ADD),
            Some(projection) => {
                let (dprojected, dmade) = (span.of(kept.dprojected), span.of_state(work.unprojected));
                let both = [&dh.operand(), &doutput.operand()];
                Map::of(Formula::Add, Blend::REPLACE).run(stream, &dprojected.operand(), &both)?;
                dmade.take_product(pass, Blend::REPLACE, dprojected, projection)?;
                (dmade, Matrix::default(), Blend::REPLACE)
            }
        };
        let step = StepBack {
            cells: pass.cells(span, kept),
            saved: span.of(kept.saved).address,
            previous_h: span.of(kept.previous_h).address,
            doutput: doutput.address,
            doutput_stride: doutput.strides[0],
            dh: dmade.address,
            dc: work.c.address,
            dgates: span.of(kept.dgates).address,
        };
        launch(stream, kernels::cells::step_back(pass.instance)?, dmade.count(), &step)?;
        dh.take_product(pass, blend, span.of(dgates), weights.recurrent)?;
    }
    Ok(())
}

/// Sums `terms` along the dimensions in which `total` has a size of one.
fn sum(pass: &Pass, terms: &Operand, total: Matrix, blend: Blend) -> Result {
    // Only the forward pass has another use for this room.
    let room = pass.work.from_input;
    let space = Space { address: room.address, bytes: room.count() as usize * room.data_type.size() };
    Reduction::of(ReduceOp::Add).run(pass.stream, terms, &total.operand(), blend, 0, space)
}

pub fn weights(
    handle: cudnnHandle_t, network: cudnnRNNDescriptor_t, mode: cudnnWgradMode_t, _lengths: Device<i32>,
    x_desc: cudnnRNNDataDescriptor_t, _x: Device<c_void>, _h_desc: cudnnTensorDescriptor_t, _hx: Device<c_void>,
    y_desc: cudnnRNNDataDescriptor_t, _y: Device<c_void>, weight_bytes: usize, dweights: Device<c_void>,
    workspace_bytes: usize, workspace: Device<c_void>, reserve_bytes: usize, reserve: Device<c_void>,
) -> Result {
    let (dweights, workspace) = (Space::new(dweights, weight_bytes), Space::new(workspace, workspace_bytes));
    let pass = Pass::new(handle, network, [x_desc, y_desc], dweights, workspace)?;
    supported(known(mode)? == WeightGradients::Add, "the weights' gradients can only be added")?;
    let (network, reserve) = (&pass.network, pass.reserve(Space::new(reserve, reserve_bytes))?);
    if pass.x.rows() == 0 {
        return Ok(());
    }
    for (at, (dweights, kept)) in pass.weights.iter().zip(&reserve.kept).enumerate() {
        let ((input, _), [dinput, dstate]) =
            (reserve.inputs[at / network.directions() as usize], kept.gradients(network));
        for (dmatrix, dbias, dproduct, factor) in [
            (dweights.input, dweights.input_bias, dinput, input),
            (Some(dweights.recurrent), dweights.recurrent_bias, dstate, kept.previous_h),
            (dweights.projection, None, kept.dprojected, kept.unprojected),
        ] {
            if let Some(dmatrix) = dmatrix {
                dmatrix.take_product(&pass, Blend::ADD, dproduct.transposed(), factor)?;
            }
            if let Some(dbias) = dbias {
                sum(&pass, &dproduct.operand(), dbias, Blend::ADD)?;
            }
        }
    }
    Ok(())
}
