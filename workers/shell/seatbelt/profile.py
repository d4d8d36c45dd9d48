"""The `sandbox-exec` command line. Paths are parameters, so no name can change what the profile says."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

PROGRAM = "/usr/bin/sandbox-exec"

# Left out on purpose: Launch Services and Apple events, which start programs outside the sandbox; the
# Keychain; preferences; and the sysctl that reads another process's environment.
_ALWAYS = """
(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.") (sysctl-name-prefix "vm.")
  (sysctl-name-prefix "kern.os") (sysctl-name-prefix "kern.max") (sysctl-name-prefix "kern.ipc.")
  (sysctl-name-prefix "kern.proc.pid.") (sysctl-name-prefix "kern.proc.pgrp.")
  (sysctl-name-prefix "net.routetable.") (sysctl-name-prefix "sysctl.")
  (sysctl-name "kern.argmax") (sysctl-name "kern.boottime") (sysctl-name "kern.hostname")
  (sysctl-name "kern.ngroups") (sysctl-name "kern.secure_kernel") (sysctl-name "kern.usrstack64")
  (sysctl-name "kern.version"))
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.logd")
  (global-name "com.apple.PowerManagement.control"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow ipc-posix-sem ipc-posix-shm)
(allow file-read*)
(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow pseudo-tty)
(allow file-write* file-ioctl
  (literal "/dev/ptmx")
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"""
_NETWORK = """
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.networkd")
  (global-name "com.apple.ocspd")
  (global-name "com.apple.trustd.agent"))
"""
_RULES = {
    "HIDDEN": "(deny file-read* (subpath {0}))",
    "READABLE": "(allow file-read* (subpath {0}))",
    # The folder itself stays, or a command could put a link in its place for the worker to follow.
    "WRITABLE": "(allow file-read* file-write* network* (subpath {0}))\n"
    "(deny file-write-unlink (literal {0}))",
    "SOCKET": "(allow network-outbound (literal {0}))",
    "CLOSED": "(deny network-outbound (remote ip {0}))",
}
# Resolving a path takes a look at each folder above it.
_LAST = "(allow file-read-metadata)"


@dataclass(frozen=True)
class Reach:
    """What a command may touch. Paths hold no links, since the system compares real ones."""

    hidden: Collection[Path]
    readable: Collection[Path]
    writable: Collection[Path]
    sockets: Collection[Path] = ()
    closed_ports: Collection[int] = ()
    """There is no private loopback, so the machine's own is open but for these."""
    network: bool = False


def wrap(argv: Sequence[str], reach: Reach) -> list[str]:
    kinds = {"HIDDEN": reach.hidden, "READABLE": reach.readable, "WRITABLE": reach.writable}
    by_path = {path: kind for kind, paths in kinds.items() for path in paths}
    # The last rule that matches wins, so a folder comes before what it holds.
    values = [(by_path[path], str(path)) for path in sorted(by_path)]
    values += [("SOCKET", str(path)) for path in reach.sockets]
    values += [("CLOSED", f"localhost:{port}") for port in reach.closed_ports]
    rules, parameters = [], []
    for number, (kind, value) in enumerate(values):
        rules.append(_RULES[kind].format(f'(param "{kind}_{number}")'))
        parameters.append(f"-D{kind}_{number}={value}")
    profile = "\n".join([_ALWAYS, _NETWORK if reach.network else "", *rules, _LAST])
    return [PROGRAM, "-p", profile, *parameters, "--", *argv]
