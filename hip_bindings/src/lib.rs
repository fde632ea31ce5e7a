//! Loads whichever HIP runtime is installed and wraps it safely.
