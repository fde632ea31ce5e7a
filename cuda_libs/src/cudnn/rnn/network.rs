//! A network's descriptor.

use super::kernels::Cell;
use crate::cudnn::descriptor::{self, described};
use crate::cudnn::dropout::Dropout;
use crate::cudnn::handle::enter;
use crate::cudnn::status::{Result, check, known, supported};
use crate::cudnn::tensor::write_each;
use crate::cudnn::types::*;

/// `CUDNN_RNN_PADDED_IO_ENABLED`, the only flag.
const TAKES_PADDING: u32 = 1;

#[derive(Clone, Copy, Default)]
pub struct Network {
    algorithm: RnnAlgorithm,
    pub cell: Cell,
    pub biases: Biases,
    directions: Directions,
    pub first_input: FirstInput,
    pub data_type: DataType,
    compute: DataType,
    math: MathType,
    pub inputs: i64,
    pub hidden: i64,
    /// The width of h. It is less than `hidden` if an LSTM projects it.
    pub outputs: i64,
    pub layers: i64,
    dropout: Option<cudnnDropoutDescriptor_t>,
    pub takes_padding: bool,
    clip: Clip,
}
described!(Network, DnnRnn);

#[derive(Clone, Copy, Default)]
struct Clip {
    mode: Clipping,
    nans: NanPropagation,
    bounds: [f64; 2],
}

impl Network {
    /// The value of a descriptor that must have been set.
    pub fn of(handle: cudnnRNNDescriptor_t) -> Result<Self> {
        let network = descriptor::get(handle)?;
        check(network.layers > 0, "a network's descriptor must be set before its use").map(|()| network)
    }

    pub fn directions(&self) -> i64 {
        if self.directions == Directions::Two { 2 } else { 1 }
    }

    pub fn gates(&self) -> i64 {
        match self.cell {
            Cell::Relu | Cell::Tanh => 1,
            Cell::Lstm => 4,
            Cell::Gru => 3,
        }
    }

    /// Whether the program has ruled out matrix instructions, which on RDNA3 are inexact.
    pub fn is_fma_only(&self) -> bool {
        self.math == MathType::Fma
    }

    pub fn projects(&self) -> bool {
        self.outputs < self.hidden
    }

    /// The width of a layer's input. Past the last layer, it is that of the network's output.
    pub fn width_before(&self, layer: i64) -> i64 {
        if layer == 0 { self.inputs } else { self.outputs * self.directions() }
    }

    /// The dropout between its layers in training, if there is any.
    pub fn dropout(&self) -> Result<Option<Dropout>> {
        let dropout = self.dropout.filter(|_| self.layers > 1).map(descriptor::get).transpose()?;
        Ok(dropout.filter(|dropout| dropout.rate > 0.0))
    }

    /// Those of an LSTM's c.
    pub fn bounds(&self) -> [f64; 2] {
        if self.clip.mode == Clipping::Bounded { self.clip.bounds } else { [f64::NEG_INFINITY, f64::INFINITY] }
    }
}

pub fn set(
    handle: cudnnRNNDescriptor_t, algorithm: cudnnRNNAlgo_t, cell: cudnnRNNMode_t, biases: cudnnRNNBiasMode_t,
    directions: cudnnDirectionMode_t, first_input: cudnnRNNInputMode_t, data_type: cudnnDataType_t,
    compute: cudnnDataType_t, math: cudnnMathType_t, inputs: i32, hidden: i32, outputs: i32, layers: i32,
    dropout: cudnnDropoutDescriptor_t, flags: u32,
) -> Result {
    let cell = known(cell)?;
    check([inputs, hidden, outputs, layers].iter().all(|&size| size > 0), "a network's sizes must be positive")?;
    check(flags & !TAKES_PADDING == 0, "the only flag is CUDNN_RNN_PADDED_IO_ENABLED")?;
    supported(outputs == hidden || (outputs < hidden && cell == Cell::Lstm), "only an LSTM projects, and to less")?;
    let types = data_type.get().filter(|data_type| data_type.floating().is_some()).zip(compute.get());
    let Some((data_type, compute)) = types.filter(|&(data, compute)| compute == data || compute == data.widened())
    else {
        return Err(Error::NotSupported.because("a network has a floating-point type, and computes in that or f32"));
    };
    let network = Network {
        algorithm: known(algorithm)?,
        cell,
        biases: known(biases)?,
        directions: known(directions)?,
        first_input: known(first_input)?,
        data_type,
        compute,
        math: known(math)?,
        inputs: inputs.into(),
        hidden: hidden.into(),
        outputs: outputs.into(),
        layers: layers.into(),
        dropout: (!dropout.is_null()).then_some(dropout),
        takes_padding: flags == TAKES_PADDING,
        clip: Clip::default(),
    };
    // Offsets in the weights are then far from overflowing, and the lists of layers fit in memory.
    let widest = network.inputs.max(2 * network.hidden);
    let weights = [network.layers, network.hidden, widest].into_iter().fold(1, i64::saturating_mul);
    supported(weights < 1 << 48 && layers <= 1 << 16, "the network has too many weights or layers")?;
    descriptor::set(handle, network)
}

pub fn get(
    handle: cudnnRNNDescriptor_t, algorithm: Out<cudnnRNNAlgo_t>, cell: Out<cudnnRNNMode_t>,
    biases: Out<cudnnRNNBiasMode_t>, directions: Out<cudnnDirectionMode_t>, first_input: Out<cudnnRNNInputMode_t>,
    data_type: Out<cudnnDataType_t>, compute: Out<cudnnDataType_t>, math: Out<cudnnMathType_t>, inputs: Out<i32>,
    hidden: Out<i32>, outputs: Out<i32>, layers: Out<i32>, dropout: Out<cudnnDropoutDescriptor_t>, flags: Out<u32>,
) -> Result {
    let network = descriptor::get(handle)?;
    algorithm.write_optional(network.algorithm.into());
    cell.write_optional(network.cell.into());
    biases.write_optional(network.biases.into());
    directions.write_optional(network.directions.into());
    first_input.write_optional(network.first_input.into());
    data_type.write_optional(network.data_type.into());
    compute.write_optional(network.compute.into());
    math.write_optional(network.math.into());
    let sizes = [network.inputs, network.hidden, network.outputs, network.layers];
    write_each([inputs, hidden, outputs, layers], &sizes);
    dropout.write_optional(network.dropout.unwrap_or(cudnnDropoutDescriptor_t::NULL));
    flags.write_optional(if network.takes_padding { TAKES_PADDING } else { 0 });
    Ok(())
}

pub fn set_clip(
    handle: cudnnRNNDescriptor_t, mode: cudnnRNNClipMode_t, nans: cudnnNanPropagation_t, lowest: f64, highest: f64,
) -> Result {
    check(lowest <= highest, "the bounds must be numbers, the lower first")?;
    let clip = Clip { mode: known(mode)?, nans: known(nans)?, bounds: [lowest, highest] };
    descriptor::change(handle, |network| network.clip = clip)
}

pub fn clip(
    handle: cudnnRNNDescriptor_t, mode: Out<cudnnRNNClipMode_t>, nans: Out<cudnnNanPropagation_t>, lowest: Out<f64>,
    highest: Out<f64>,
) -> Result {
    let clip = descriptor::get(handle)?.clip;
    mode.write_optional(clip.mode.into());
    nans.write_optional(clip.nans.into());
    lowest.write_optional(clip.bounds[0]);
    highest.write_optional(clip.bounds[1]);
    Ok(())
}

/// NVIDIA's library compiles kernels for one size of batch here. Ours serve every size.
pub fn build(handle: cudnnHandle_t, network: cudnnRNNDescriptor_t, _batch: i32) -> Result {
    enter(handle).and(Network::of(network)).map(drop)
}
