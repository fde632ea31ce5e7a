"""Small kernels for each PTX instruction."""
