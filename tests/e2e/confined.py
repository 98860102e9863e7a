"""confined.py SETTING COMMAND...: runs a command under the limits of a common CI host.

docker: no namespaces and no mounts, as under Docker's default seccomp profile.
no-mounts: namespaces in which nothing can be mounted, as under Ubuntu 24.04's AppArmor default.
"""

import ctypes
import errno
import os
import sys

ALLOW, ERRNO = 0x7FFF0000, 0x50000
EQUAL, MASKED_EQUAL = 4, 7
NAMESPACES = [0x20000, 0x2000000, 0x4000000, 0x8000000, 0x10000000, 0x20000000, 0x40000000]
NO_RANDOMIZE = 0x40000
NO_NEW_PRIVILEGES = 3


class Comparison(ctypes.Structure):
    _fields_ = [
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("a", ctypes.c_uint64),
        ("b", ctypes.c_uint64),
    ]


seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))


def deny(name, *comparisons, error=errno.EPERM):
    number = seccomp.seccomp_syscall_resolve_name(name.encode())
    array = (Comparison * len(comparisons))(*comparisons)
    assert seccomp.seccomp_rule_add_array(rules, ERRNO | error, number, len(array), array) == 0


deny("mount")
if sys.argv[1] == "docker":
    for call in ["unshare", "setns", "umount2", "pivot_root", "sethostname"]:
        deny(call)
    for flag in NAMESPACES:
        deny("clone", Comparison(0, MASKED_EQUAL, flag, flag))
    deny("clone3", error=errno.ENOSYS)
    deny("personality", Comparison(0, EQUAL, NO_RANDOMIZE))
seccomp.seccomp_attr_set(rules, NO_NEW_PRIVILEGES, int(os.geteuid() != 0))
assert seccomp.seccomp_load(rules) == 0
os.execvp(sys.argv[2], sys.argv[2:])
