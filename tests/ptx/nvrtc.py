"""Prints the PTX that NVRTC makes of a source file. Arguments: the library, the file."""

import ctypes
import sys
from ctypes import byref
from pathlib import Path


def main() -> None:
    nvrtc = ctypes.CDLL(sys.argv[1])
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    options = (ctypes.c_char_p * 2)(b"--gpu-architecture=compute_86", b"--device-int128")
    assert nvrtc.nvrtcCreateProgram(byref(program), Path(sys.argv[2]).read_bytes(), b"source.cu", 0, None, None) == 0
    assert nvrtc.nvrtcCompileProgram(program, len(options), options) == 0
    assert nvrtc.nvrtcGetPTXSize(program, byref(size)) == 0
    ptx = ctypes.create_string_buffer(size.value)
    assert nvrtc.nvrtcGetPTX(program, ptx) == 0
    sys.stdout.buffer.write(ptx.value)


if __name__ == "__main__":
    main()
