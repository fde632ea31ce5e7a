//! Row-major matrices in device memory, and their products.

use library_kernels::Address;

use super::pass::Pass;
use crate::cublas::kernels::{Matrices, Product, Scalar};
use crate::cublas::product::ProductTypes;
use crate::cudnn::kernels::Blend;
use crate::cudnn::operand::Operand;
use crate::cudnn::status::Result;
use crate::cudnn::tensor::Tensor;
use crate::cudnn::types::DataType;

/// The default has a null address, which kernels take as "none".
#[derive(Clone, Copy, Default)]
pub struct Matrix {
    pub address: Address,
    pub data_type: DataType,
    pub height: i64,
    pub width: i64,
    /// From a row to the next, and from a column to the next.
    pub strides: [i64; 2],
}

impl Matrix {
    pub fn new(address: Address, data_type: DataType, height: i64, width: i64) -> Self {
        Self { address, data_type, height, width, strides: [width, 1] }
    }

    pub fn count(&self) -> i64 {
        self.height.saturating_mul(self.width)
    }

    /// A part of nothing is nothing.
    fn advanced(self, elements: i64) -> Address {
        if self.address == 0 { 0 } else { self.address + elements as u64 * self.data_type.size() as u64 }
    }

    pub fn rows(self, first: i64, height: i64) -> Self {
        Self { address: self.advanced(first * self.strides[0]), height, ..self }
    }

    pub fn columns(self, first: i64, width: i64) -> Self {
        Self { address: self.advanced(first * self.strides[1]), width, ..self }
    }

    pub fn transposed(self) -> Self {
        Self { height: self.width, width: self.height, strides: [self.strides[1], self.strides[0]], ..self }
    }

    /// As a tensor of rows, each cut into this many equal pieces.
    pub fn in_pieces(self, pieces: i64) -> Operand {
        let ([down, across], piece) = (self.strides, self.width / pieces);
        let (sizes, strides) = (vec![self.height, pieces, piece], vec![down, piece * across, across]);
        Operand { tensor: Tensor { data_type: self.data_type, sizes, strides }, address: self.address }
    }

    pub fn operand(self) -> Operand {
        self.in_pieces(1)
    }

    /// Replaces this with a × b, or adds that. `blend` is [`Blend::REPLACE`] or [`Blend::ADD`].
    pub fn take_product(self, pass: &Pass, blend: Blend, a: Self, b: Self) -> Result {
        let ([input], [output]) = (a.data_type.instance()?, self.data_type.instance()?);
        let ([scalar], (m, n, k)) = (self.data_type.computed(), (self.height, self.width, a.width));
        let [a, b, c] = [a, b, self].map(|Self { address, strides: [row_stride, column_stride], .. }| Matrices {
            address,
            row_stride,
            column_stride,
            ..Matrices::default()
        });
        let beta = if blend.beta == 0.0 { Scalar::default() } else { Scalar::ONE };
        let product = Product { a, b, c, d: c, alpha: Scalar::ONE, beta, m, n, k, batches: 1, ..Product::default() };
        let types =
            ProductTypes { is_pedantic: pass.network.is_fma_only(), ..ProductTypes::new(input, output, scalar) };
        Ok(product.run(pass.stream, types)?)
    }
}
