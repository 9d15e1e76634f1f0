"""No test machine has a GPU, so these check what each back end is told."""

import json
import os

import pytest

from medalbench.core.errors import UsageError
from medalbench.sandboxes import apptainer, bubblewrap, oci
from medalbench.sandboxes.checks import check_setup
from medalbench.sandboxes.choice import sandbox_named
from medalbench.sandboxes.hardware import Gpu, device_files, visible_gpus
from medalbench.sandboxes.home import populate_workspace
from medalbench.sandboxes.protocol import SandboxError
from tests.support.needs import need_program
from tests.support.sandboxes import fake_program, request_in, run_here

# The second GPU's device file is nvidia5.
NVIDIA_SMI = """case "$*" in
    *--id=0) echo '    Minor Number                          : 0' ;;
    *--id=*) echo '    Minor Number                          : 5' ;;
    *) printf '0, GPU-aa-11, 23028, NVIDIA A10\\n1, GPU-bb-22, [N/A], NVIDIA GB10\\n' ;;
esac"""


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    fake_program(tmp_path / "bin", "nvidia-smi", NVIDIA_SMI)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    return tmp_path / "bin"


@pytest.fixture
def devices(tmp_path):
    (tmp_path / "dev").mkdir()
    for name in ("nvidia0", "nvidia1", "nvidia5", "nvidiactl", "nvidia-uvm"):
        (tmp_path / "dev" / name).touch()
    return tmp_path / "dev"


def furnished(folder, **settings):
    request = request_in(folder, "true", **settings)
    populate_workspace(request)
    return request


def test_gpus_are_listed_with_their_memory_where_it_is_known():
    assert visible_gpus() == [Gpu("0", "NVIDIA A10", 23028 * 2**20), Gpu("1", "NVIDIA GB10", None)]


@pytest.mark.parametrize(
    ("chosen", "ids"),
    [("1,0", ["1", "0"]), ("", []), ("-1", []), ("GPU-bb", ["1"]), ("0, 7, 1", ["0"]), ("MIG-cc", ["MIG-cc"])],
)
def test_the_schedulers_choice_is_honoured(monkeypatch, chosen, ids):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", chosen)

    assert [gpu.id for gpu in visible_gpus()] == ids


def test_a_broken_driver_means_no_gpus(programs):
    fake_program(programs, "nvidia-smi", "echo 'Failed to initialize NVML'; exit 9")

    with pytest.raises(UsageError, match="lists none"):
        check_setup(sandbox_named("none"), gpus=True)


def test_bubblewrap_gets_the_device_of_its_gpu_alone(tmp_path, devices, monkeypatch):
    monkeypatch.setattr(bubblewrap, "device_files", lambda gpus: device_files(gpus, devices))

    launch = bubblewrap.launch_of(furnished(tmp_path, gpus=["1"]))

    passed = [launch.arguments[index + 1] for index, word in enumerate(launch.arguments) if word == "--dev-bind"]
    assert passed == [str(devices / name) for name in ("nvidia5", "nvidiactl", "nvidia-uvm")]
    assert launch.variables["CUDA_VISIBLE_DEVICES"] == "GPU-bb-22"


def test_wsl_has_one_device_and_a_missing_uvm_module_is_loaded(devices, programs):
    (devices / "nvidia-uvm").unlink()
    fake_program(programs, "nvidia-modprobe", f"touch {devices}/nvidia-uvm")
    assert devices / "nvidia-uvm" in device_files(["0"], devices)

    (devices / "dxg").touch()
    assert device_files(["0"], devices) == [devices / "dxg"]


def test_a_sandbox_in_which_cuda_does_not_work_is_refused(monkeypatch):
    need_program("bwrap")
    monkeypatch.setattr(bubblewrap, "device_files", lambda _: [])

    with pytest.raises(UsageError, match=r"CUDA does not work in bubblewrap: (libcuda|the driver)"):
        check_setup(sandbox_named("bubblewrap"), gpus=True)


def test_a_gpu_without_a_device_is_our_fault(devices):
    (devices / "nvidia5").unlink()

    with pytest.raises(SandboxError, match="GPU 1 has no device file"):
        device_files(["1"], devices)


@pytest.mark.parametrize(("gpus", "shown"), [(["1"], "[GPU-bb-22]\n"), ([], "[]\n")])
def test_without_a_sandbox_the_variable_names_the_gpus(tmp_path, gpus, shown):
    assert run_here("none", tmp_path, 'echo "[${CUDA_VISIBLE_DEVICES-all}]"', gpus=gpus).output == shown


def test_podman_and_apptainer_ask_for_the_gpus(tmp_path):
    podman = oci.Podman().launch_of(furnished(tmp_path / "a", image="image", gpus=["0", "1"]))
    cluster = apptainer.launch_of(furnished(tmp_path / "b", image=str(tmp_path), gpus=["1"]))

    assert {"--device=nvidia.com/gpu=GPU-aa-11", "--device=nvidia.com/gpu=GPU-bb-22"} < set(podman.arguments)
    assert "--nv" in cluster.arguments
    assert cluster.variables["CUDA_VISIBLE_DEVICES"] == cluster.host_variables["NVIDIA_VISIBLE_DEVICES"] == "GPU-bb-22"


def test_a_docker_daemon_is_asked_for_gpus_cores_and_our_user(tmp_path, programs):
    fake_program(programs, "docker", f"echo '{json.dumps({'ServerVersion': '28', 'CPUSet': True})}'")
    request = furnished(tmp_path / "a", image="image", gpus=["0", "1"], cores=[2, 3], variables={"TOKEN": "secret"})

    arguments = oci.Docker().launch_of(request).arguments
    without = oci.Docker().launch_of(furnished(tmp_path / "b", image="image")).arguments

    assert {'--gpus="device=GPU-aa-11,GPU-bb-22"', "--cpuset-cpus=2,3", f"--user={os.getuid()}:{os.getgid()}"} < set(
        arguments
    )
    assert "secret" not in " ".join(arguments)
    assert "--env=NVIDIA_VISIBLE_DEVICES=void" in set(without) - set(arguments)
