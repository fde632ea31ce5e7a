//! What the libraries share where programs call them, beyond `c_edge`.

pub mod arguments;
pub mod driver;
pub mod original;
pub mod resolve;
pub mod stubs;

/// The kind of each of the libraries' handles; see [`c_edge::Object::KIND`].
pub enum HandleKind {
    Blas = 64,
    BlasXt,
    LtOperation,
    LtLayout,
    LtPreference,
    LtTransform,
    Dnn,
    DnnActivation,
    DnnBackend,
    DnnConvolution,
    DnnCtc,
    DnnDropout,
    DnnFilter,
    DnnLrn,
    DnnOpTensor,
    DnnPooling,
    DnnReduceTensor,
    DnnRnn,
    DnnRnnData,
    DnnTensor,
    DnnTransformer,
    JitLink,
    Communicator,
}
