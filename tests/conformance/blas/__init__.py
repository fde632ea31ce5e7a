"""cuBLAS and cuBLASLt."""
