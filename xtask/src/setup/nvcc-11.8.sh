#!/bin/sh
# nvcc 11.8, unpacked from Debian's package, with the headers and shared runtime from NVIDIA's wheels.
top=$(dirname "$(dirname "$(readlink -f "$0")")")
tools=$top/usr/lib/nvidia-cuda-toolkit
runtime=$top/nvidia/cuda_runtime
PATH=$tools/bin:$top/usr/bin:$PATH
exec "$tools/bin/nvcc" --dont-use-profile --libdevice-directory "$tools/libdevice" \
    --allow-unsupported-compiler --cudart shared --cudadevrt none \
    -I"$runtime/include" -I"$top/nvidia/cuda_nvcc/include" \
    -L"$top/lib" -Xlinker -rpath="$runtime/lib" "$@"
