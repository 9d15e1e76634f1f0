"""Real Ray and Slurm clusters, each on an island: namespaces with only a loopback, which end with the test."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import psutil

from tests.support.cli import COMMAND
from tests.support.needs import need, need_module, need_program
from tests.support.sandbox_processes import wait_until

RAY_ADDRESS = "127.0.0.1:6379"
NODE_KEY = "KEY_ON_THE_NODES"

# Two nodes of one core each. A line on standard input kills the second, and another brings a new one.
_RAY_CLUSTER = """
import sys
from ray.cluster_utils import Cluster

small = {"num_cpus": 1, "object_store_memory": 80 * 2**20}
cluster = Cluster(initialize_head=True, head_node_args={**small, "gcs_server_port": 6379, "include_dashboard": False})
while True:
    node = cluster.add_node(**small)
    print("two nodes", flush=True)
    sys.stdin.readline()
    cluster.remove_node(node, allow_graceful=False)
    print("one node", flush=True)
    sys.stdin.readline()
"""

# No cgroup plugin and no accounting database.
_SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES MaxTime=2-00:00:00
PartitionName=short Nodes=ALL MaxTime=00:10:00
"""


class Island:
    def __init__(self, holder, folder, variables):
        self.holder, self.folder = holder, folder
        self.prefix = ["nsenter", f"--target={holder.pid}", "--net", "--pid", "--mount", f"--wd={folder}"]
        own = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        self.environment = {**own, "HOME": str(folder), "PATH": f"{own['PATH']}:/usr/sbin", **variables}
        self._started = []

    def start(self, *words, **streams):
        with (self.folder / "daemons.log").open("a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **streams}
            process = subprocess.Popen([*self.prefix, *map(str, words)], env=self.environment, text=True, **streams)
        self._started.append(process)
        return process

    def run(self, *words):
        command = [*self.prefix, *map(str, words)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=300)

    def medalbench(self, *words):
        return self.run(*COMMAND, *words)

    def reap(self):
        for process in self._started:
            process.communicate()


@contextmanager
def island(folder, **variables):
    need(os.geteuid() == 0, "needs root, to make namespaces and start Slurm")
    # When the first process of a process namespace ends, here at the end of its input, so do all the others.
    # Slurm resolves no address, not even 127.0.0.1, unless the machine has one besides that.
    first = "PATH=$PATH:/usr/sbin; ip link set lo up && ip address add 127.0.0.2/8 dev lo && echo up && cat; true"
    command = [need_program("unshare"), "--net", "--pid", "--fork", "--mount-proc", "bash", "-c", first]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as unshare:
        assert unshare.stdout.readline() == "up\n"
        place = Island(psutil.Process(unshare.pid).children()[0], folder, variables)
        try:
            yield place
        finally:
            unshare.stdin.close()
            place.reap()


@contextmanager
def ray_cluster(folder):
    """An island whose `toggle_node()` kills the second node, or adds one again."""
    need_module("ray")
    # By default Ray posts a usage report and asks the metadata addresses of clouds. These settings stop both.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    quiet = {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        NODE_KEY: "made-up-key",
    }
    with island(folder, **quiet, RAY_TMPDIR=str(folder), RAY_enable_worker_prestart="0") as place:
        cluster = place.start(sys.executable, "-c", _RAY_CLUSTER, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

        def nodes():
            return next(line.strip() for line in cluster.stdout if line.strip() in ("one node", "two nodes"))

        def toggle_node():
            print(file=cluster.stdin, flush=True)
            return nodes()

        assert nodes() == "two nodes"
        place.toggle_node = toggle_node
        yield place


@contextmanager
def slurm_cluster(folder):
    need_module("submitit")
    need_program("sbatch")
    (folder / "slurm.conf").write_text(_SLURM_CONF.format(host=socket.gethostname().split(".")[0], folder=folder))
    (folder / "munge.key").write_bytes(os.urandom(128))
    with island(folder, SLURM_CONF=str(folder / "slurm.conf")) as place:
        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed", "log")]
        place.start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        wait_until((folder / "munge.socket").exists)
        place.start("slurmctld", "-D")
        place.start("slurmd", "-D")
        wait_until(lambda: place.run("sinfo", "--noheader", "--format=%t").stdout.strip() == "idle", 60)
        yield place
