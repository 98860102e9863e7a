"""Slurm and Kubernetes' control plane on loopback. Each has GPUs of the types a100 and h100, on
paper."""

import contextlib
import http.server
import json
import os
import socket
import ssl
import subprocess
import threading
import time

from harness import run
from servers import make_certificate

GPU_TYPES = ["a100", "h100"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "the cluster did not get there"
        time.sleep(0.2)


class Daemons(contextlib.ExitStack):
    """Their logs go in `directory`. `env` leads the clients to them."""

    def __init__(self, directory):
        super().__init__()
        self.directory = directory
        self.env = {}

    def start(self, *command):
        with open(self.directory / f"{command[0]}.log", "w") as log:
            process = subprocess.Popen(
                map(str, command), stdout=log, stderr=log, env=os.environ | self.env
            )
        self.callback(process.wait)
        self.callback(process.kill)

    def client(self, *command, **options):
        return run(*command, env=os.environ | self.env, **options).stdout


def start_slurm(daemons):
    directory = daemons.directory
    host = socket.gethostname().partition(".")[0]
    munge = directory / "munge"
    run("mungekey", f"--keyfile={munge}.key")
    files = [f"--{kind}-file={munge}.{kind}" for kind in ["key", "pid", "seed"]]
    daemons.start("munged", "--foreground", "--force", f"--socket={munge}", *files)
    wait_until(munge.exists)
    (directory / "gres.conf").write_text(
        "Name=gpu Type=a100 File=/dev/null Flags=nvidia_gpu_env\n"
        "Name=gpu Type=h100 File=/dev/zero Flags=nvidia_gpu_env\n"
    )
    (directory / "slurm.conf").write_text(
        f"""ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={free_port()}
SlurmdPort={free_port()}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={munge}
StateSaveLocation={directory}/state
SlurmdSpoolDir={directory}/spool
SlurmctldPidFile={directory}/slurmctld.pid
SlurmdPidFile={directory}/slurmd.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MailProg=/bin/true
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 Gres=gpu:a100:1,gpu:h100:1
PartitionName=all Nodes=ALL Default=YES
"""
    )
    daemons.env["SLURM_CONF"] = str(directory / "slurm.conf")
    daemons.start("slurmctld", "-D")
    daemons.start("slurmd", "-D")
    wait_until(lambda: daemons.client("sinfo", "-ho%T", status=None) == "idle\n")


def with_index(pod):
    """A pod's spec, with its index in its command, where the kubelet would put it."""
    index = pod["metadata"].get("annotations", {}).get("batch.kubernetes.io/job-completion-index")
    [container] = pod["spec"]["containers"]
    if "JOB_COMPLETION_INDEX" in [variable["name"] for variable in container.get("env", [])]:
        container["command"] = [
            index if word == "$(JOB_COMPLETION_INDEX)" else word for word in container["command"]
        ]
    return pod["spec"]


class Kubernetes:
    """The real API server, job controller and scheduler. This object plays the nodes' kubelet."""

    def __init__(self, daemons):
        self.daemons = daemons
        self.certificate, self.key = make_certificate(daemons.directory)
        self.logs = {}
        self.start_control_plane()
        port = self.serve_logs()
        for gpu in GPU_TYPES:
            self.add_node(gpu, port)
        wait_until(lambda: self.get("serviceaccounts"))

    def kubectl(self, *arguments, **options):
        return self.daemons.client("kubectl", *arguments, **options)

    def get(self, kind):
        return json.loads(self.kubectl("get", kind, "--output=json"))["items"]

    def set_status(self, kind, name, status):
        patch = json.dumps({"status": status})
        self.kubectl("patch", kind, name, "--subresource=status", "--type=merge", "-p", patch)

    def start_control_plane(self):
        daemons, directory = self.daemons, self.daemons.directory
        etcd, peer, port = f"http://127.0.0.1:{free_port()}", free_port(), free_port()
        daemons.start(
            *[
                "etcd",
                f"--data-dir={directory}/etcd",
                f"--listen-peer-urls=http://127.0.0.1:{peer}",
            ],
            *[f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}"],
        )
        (directory / "tokens").write_text("secret,admin,1,system:masters\n")
        daemons.start(
            *["kube-apiserver", f"--etcd-servers={etcd}", f"--token-auth-file={directory}/tokens"],
            *["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", f"--secure-port={port}"],
            *[f"--tls-cert-file={self.certificate}", f"--tls-private-key-file={self.key}"],
            *[f"--service-account-{kind}-file={self.key}" for kind in ["key", "signing-key"]],
            *["--service-account-issuer=test", "--endpoint-reconciler-type=none"],
            "--disable-admission-plugins=TaintNodesByCondition",
        )
        config = directory / "kubeconfig"
        daemons.env |= {"KUBECONFIG": str(config), "KUBECACHEDIR": str(directory / "cache")}
        server = [
            f"--server=https://localhost:{port}",
            f"--certificate-authority={self.certificate}",
        ]
        self.kubectl("config", "set-cluster", "test", *server)
        self.kubectl("config", "set-credentials", "admin", "--token=secret")
        self.kubectl("config", "set-context", "test", "--cluster=test", "--user=admin")
        self.kubectl("config", "use-context", "test")
        wait_until(lambda: self.kubectl("get", "--raw=/readyz", status=None) == "ok")
        common = [f"--kubeconfig={config}", "--leader-elect=false", "--secure-port=0"]
        controllers = "--controllers=job,garbagecollector,serviceaccount,podgc"
        daemons.start("kube-controller-manager", *common, controllers)
        daemons.start("kube-scheduler", *common)

    def serve_logs(self):
        logs = self.logs

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):  # /containerLogs/NAMESPACE/POD/CONTAINER
                self.send_response(200)
                self.end_headers()
                self.wfile.write(logs[self.path.split("/")[3]].encode())

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self.key)
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.daemons.callback(server.shutdown)
        return server.server_port

    def add_node(self, gpu, port):
        resources = {"cpu": "1", "memory": "1Gi", "pods": "100", "nvidia.com/gpu": "1"}
        labels = {"nvidia.com/gpu.product": gpu, "pool": gpu, "kubernetes.io/arch": "amd64"}
        node = {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": gpu, "labels": labels},
            "spec": {"taints": [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]},
            "status": {
                "capacity": resources,
                "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
                "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
            },
        }
        self.kubectl("create", "--filename=-", input=json.dumps(node))

    @contextlib.contextmanager
    def kubelet(self, start):
        """Meanwhile, `start` is called with each scheduled pod, and returns its container's state
        and log. Yields the pods."""
        done = threading.Event()
        pods = []

        def work():
            while not done.wait(0.2):
                for pod in self.get("pods"):
                    name = pod["metadata"]["name"]
                    if "nodeName" not in pod["spec"] or name in self.logs:
                        continue
                    pods.append(pod)
                    state, self.logs[name] = start(with_index(pod))
                    code = state.get("terminated", {}).get("exitCode")
                    phase = {None: "Pending", 0: "Succeeded"}.get(code, "Failed")
                    container = {"name": pod["spec"]["containers"][0]["name"], "state": state}
                    self.set_status("pod", name, {"phase": phase, "containerStatuses": [container]})

        thread = threading.Thread(target=work)
        thread.start()
        try:
            yield pods
        finally:
            done.set()
            thread.join()
            self.kubectl("delete", "pods", "--all", "--force")
