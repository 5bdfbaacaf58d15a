"""What an embedded sweep does on the network, seen by strace and in the kernel's socket table, and what it leaves."""

import ipaddress
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

from tests.support import command, is_alive, started, sweep, write_sweep


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


@pytest.fixture
def temporary():
    with TemporaryDirectory(dir="/tmp") as folder:  # pytest's own are too long for Ray's sockets
        yield folder


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_it_stays_on_loopback_behind_a_token_and_leaves_no_process_or_file(home, tmp_path, temporary):
    values = sweep(models={"net": {"type": "lab:Linear", "sleep": 0.2}}, resources={"workers": 2})
    trace = ["strace", "--follow-forks", "--seccomp-bpf", "--trace=connect,sendto,sendmsg,sendmmsg", "--signal=none"]
    arguments = [
        *trace,
        "--output",
        tmp_path / "trace",
        *command("harness.sweep", write_sweep(tmp_path, values), "--out", home),
    ]
    listeners, modes, outlived = set(), set(), set()
    env = {"HOME": str(tmp_path), "TMPDIR": temporary, "RAY_TMPDIR": temporary}
    with started(arguments, tmp_path / "log", env) as tracer:
        seen, driver = set(), None
        while tracer.poll() is None:
            with suppress(psutil.NoSuchProcess, IndexError):
                driver = driver or next(
                    child for child in tracer.children() + [None] if not child or "python" in child.name()
                )
                seen.update(tracer.children(recursive=True))
            for process in seen:
                with suppress(psutil.NoSuchProcess):
                    sockets = [each for each in process.net_connections("tcp") if each.status == "LISTEN"]
                    listeners.update((" ".join(process.cmdline())[:60], *each.laddr) for each in sockets)
                    if process.name() in ("gcs_server", "raylet"):
                        modes.add(process.environ().get("RAY_AUTH_MODE"))
                    if driver and not driver.is_running() and is_alive(process):
                        outlived.add(process.name())
            time.sleep(0.5)
        assert tracer.returncode == 0, (tmp_path / "log").read_text()
    contacted = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', (tmp_path / "trace").read_text()))
    assert contacted and [address for address in contacted if not is_loopback(address)] == []
    assert "htons(53)" not in (tmp_path / "trace").read_text()  # a resolver on loopback would ask outside
    assert [listener for listener in listeners if not is_loopback(listener[1])] == []
    assert len({port for name, _, port in listeners if "RayTrainWorker" in name}) >= 4  # each has Ray's and gloo's
    assert modes - {None} == {"token"} and not outlived
    assert [path for path in Path(temporary).rglob("*") if not path.is_dir()] == []
