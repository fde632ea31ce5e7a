//! What the translator knows about each GPU.
