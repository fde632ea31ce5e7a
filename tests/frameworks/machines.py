"""Lets one machine stand for two, with no socket that another machine could reach."""

import fcntl
import os
import socket
import struct
from pathlib import Path

SET_INTERFACE_FLAGS, UP = 0x8914, 1


def leave_the_network():
    """Moves to a network namespace with only loopback, since PyTorch's store listens on every interface.

    The process must have one thread.
    """
    user, group = os.geteuid(), os.getegid()
    os.unshare(os.CLONE_NEWNET | (os.CLONE_NEWUSER if user else 0))
    if user:
        for name, text in ("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1"):
            Path("/proc/self", name).write_text(text)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))


def machine(number):
    """The variables of a rank that has one GPU, and shares neither a host nor memory with the other."""
    apart = {"NCCL_HOSTID": f"machine-{number}", "NCCL_SHM_DISABLE": "1", "NCCL_P2P_DISABLE": "1"}
    return apart | {"CUDA_VISIBLE_DEVICES": str(number)}
