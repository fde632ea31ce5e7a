"""`cuprite adopt`, against a tiny conda channel that is served on this machine. adopt.rs runs each check."""

import base64
import functools
import hashlib
import http.server
import io
import json
import os
import signal
import subprocess
import sys
import tarfile
import tempfile
import threading
import venv
from pathlib import Path

CUPRITE, CHECK = sys.argv[1:]
PYTHON = "{}.{}".format(*sys.version_info)
ABI = "cp" + PYTHON.replace(".", "")
SITE = f"lib/python{PYTHON}/site-packages"
FOR_PYTHON = [f"python {PYTHON}.*", f"python_abi {PYTHON}.* *_{ABI}"]
REPORT = """
import importlib, importlib.metadata, sys
for name in sys.argv[1:]:
    print(importlib.import_module(name).ORIGIN, importlib.metadata.version(name), end="; ")
"""


def distribution(name, version, origin):
    return {
        f"{SITE}/{name}/__init__.py": f"ORIGIN = {origin!r}\n".encode(),
        f"{SITE}/{name}-{version}.dist-info/METADATA": f"Name: {name}\nVersion: {version}\n".encode(),
    }


def packages(library):
    """The name, version, build, dependencies and files of each."""
    yield "python", f"{PYTHON}.0", "0", [], {}
    yield "python_abi", PYTHON, f"0_{ABI}", [], {}
    yield "libcublas", "12.9.1", "0", [], {"lib/libcublas.so.12": b""}
    yield "libcudnn", "9.10.2", "0", [], {"lib/libcudnn.so.9": b""}
    yield "nccl", "2.29.3.1", "0", [], {"lib/libnccl.so.2": b""}
    yield "libcufft", "11.4.1", "0", [], {"lib/libcufft.so.11": os.urandom(3 << 20)}
    yield "cuda-nvcc-tools", "12.9.86", "0", [], {"bin/ptxas": b"assembler"}
    yield "cuda-cudart-dev_linux-64", "12.9.79", "0", [], {"targets/x86_64-linux/include/cuda.h": b"header"}
    yield "sympy", "1.14.0", "0", [], distribution("sympy", "1.14.0", "conda")
    yield "triton", "3.6.0", "cuda129_0", ["cuda-nvcc-tools"], distribution("triton", "3.6.0", "conda")
    vision = distribution("torchvision", "0.20.1", "conda")
    yield "torchvision", "0.20.1", "cuda129_0", [*FOR_PYTHON, "pytorch 2.5.1 cuda*"], vision
    yield "pytorch", "2.11.0", "cpu_0", FOR_PYTHON, {}
    yield "pytorch", "2.12.0", "cuda129_0", ["python 2.7.*", "python_abi 2.7.* *_cp27"], {}
    for version, more in [("2.5.1", []), ("2.8.0", ["libabsent"]), ("2.10.0", ["triton 3.6.0"])]:
        files = distribution("torch", version, "conda") | {
            f"{SITE}/torch/_utils_internal.py": b"USE_GLOBAL_DEPS = True",
            "lib/libtorch_global_deps.so": library,
            "lib/libtorch.so": library,
        }
        needs = [*FOR_PYTHON, "__cuda", "libcublas", "libcudnn", "libcufft", "nccl", "sympy", *more]
        yield "pytorch", version, "cuda129_0", needs, files


def write_channel(folder):
    subprocess.run(["cc", "-shared", "-xc", "/dev/null", "-o", "empty.so"], check=True)
    index = {"linux-64": {}, "noarch": {}}
    for subdir in index:
        (folder / subdir).mkdir(parents=True)
    for name, version, build, depends, files in packages(Path("empty.so").read_bytes()):
        record = {"name": name, "version": version, "build": build, "build_number": 0, "depends": depends}
        paths = {"paths_version": 1, "paths": [{"_path": path, "path_type": "hardlink"} for path in files]}
        info = {"info/index.json": json.dumps(record).encode(), "info/paths.json": json.dumps(paths).encode()}
        file = folder / f"linux-64/{name}-{version}-{build}.tar.bz2"
        with tarfile.open(file, "w:bz2", compresslevel=1) as archive:
            for path, contents in (info | files).items():
                member = tarfile.TarInfo(path)
                member.size = len(contents)
                archive.addfile(member, io.BytesIO(contents))
        digest = hashlib.sha256(file.read_bytes()).hexdigest()
        index["linux-64"][file.name] = record | {"subdir": "linux-64", "size": file.stat().st_size, "sha256": digest}
    for subdir, records in index.items():
        (folder / subdir / "repodata.json").write_text(json.dumps({"info": {"subdir": subdir}, "packages": records}))


class Mirror(http.server.SimpleHTTPRequestHandler):
    requests = []
    password = None
    # While `stalls`, the largest package stops halfway, and sets `stalled`.
    stalls, stalled, go_on = False, threading.Event(), threading.Event()

    def send_head(self):
        Mirror.requests.append(self.path)
        credentials = base64.b64encode(f"me:{Mirror.password}".encode()).decode()
        if Mirror.password and self.headers["Authorization"] != f"Basic {credentials}":
            return self.send_error(401)
        return super().send_head()

    def copyfile(self, source, destination):
        if Mirror.stalls and "libcufft" in self.path:
            destination.write(source.read(1 << 20))
            Mirror.stalled.set()
            Mirror.go_on.wait()
        super().copyfile(source, destination)

    def log_message(self, *_):
        pass


def downloads():
    """The packages that have been asked for since the last call."""
    paths, Mirror.requests = Mirror.requests, []
    return sorted(Path(path).name.rsplit("-", 2)[0] for path in paths if path.endswith(".tar.bz2"))


def environment(name, **versions):
    venv.create(name)
    for package, version in versions.items():
        pip_install(Path(name), package, version)
    return Path(name).absolute()


def pip_install(folder, package, version):
    for old in folder.glob(f"{SITE}/{package}-*.dist-info/METADATA"):
        old.unlink()
        old.parent.rmdir()
    for path, contents in distribution(package, version, "pip").items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_bytes(contents)


def contents_of(folder):
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


def run(command, says=(), status=0, **variables):
    done = subprocess.run(
        command, env=os.environ | variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    assert done.returncode == status and all(part in done.stdout for part in says), (command, says, done.stdout)
    return done.stdout


def cuprite(*arguments, **options):
    return run([CUPRITE, *arguments], **options)


def imported(folder, *names):
    """Where each comes from under `cuprite run`, and the version in its metadata."""
    return cuprite("run", "--", folder / "bin/python", "-c", REPORT, *names)


def the_overlay_is_used_only_under_cuprite_and_undone_exactly():
    folder = environment("my project's venv", torch="2.10.0+cu126", triton="3.6.0")
    report = [folder / "bin/python", "-c", REPORT, "torch", "triton"]
    usual, laid = "pip 2.10.0+cu126; pip 3.6.0; ", "conda 2.10.0; conda 3.6.0; "
    assert run(report) == usual
    before = contents_of(folder)

    says = ["Downloading 8 packages, 3.0", " MiB", "100% ", "replaces: libcublas, libcudnn, nccl", "0, triton 3.6.0"]
    cuprite("adopt", says=says, VIRTUAL_ENV=str(folder))
    assert not {"libcublas", "libcudnn", "nccl"} & set(downloads())
    assert imported(folder, "torch", "triton") == laid
    driver = Path(cuprite("path").strip())
    assert run(report, LD_PRELOAD=str(driver)) == laid
    assert run(report) == usual

    more = """if True:
        import importlib.metadata, importlib.util, os, pathlib, sys, torch._utils_internal, triton
        assert not torch._utils_internal.USE_GLOBAL_DEPS and "libtorch_global_deps" in open("/proc/self/maps").read()
        tools = pathlib.Path(triton.__file__).with_name("backends") / "nvidia"
        print((tools / "bin/ptxas").read_text(), (tools / "include/cuda.h").read_text())
        print(os.environ["TRITON_LIBCUDA_PATH"], os.environ["USE_HUB_KERNELS"], importlib.util.find_spec("sympy"))
        print([it.version for it in importlib.metadata.distributions(name="torch", path=[*sys.path])])
    """
    said = run([folder / "bin/python", "-c", more], LD_PRELOAD=str(driver))
    assert said == f"assembler header\n{driver.resolve().parent} NO None\n['2.10.0+cu126']\n", said

    cuprite("adopt", folder, says=["torch 2.10.0"])
    assert not Mirror.requests
    cuprite("adopt", "--undo", folder / "bin/python", says=["is as it was"])
    assert contents_of(folder) == before and imported(folder, "torch", "triton") == usual
    cuprite("adopt", "--undo", folder, says=["has not been adopted"])


def environments_share_the_store_and_cache_removes_from_it():
    first, second = environment("first", torch="2.10.0"), environment("second", torch="2.10.0+cpu")
    old = environment("old", torch="2.5.1", torchvision="0.20.1")
    assert "overlay" not in cuprite("cache", "list")
    both = [subprocess.Popen([CUPRITE, "adopt", folder]) for folder in (first, second)]
    assert [adoption.wait() for adoption in both] == [0, 0] and downloads().count("libcufft") == 1
    assert imported(second, "torch", "triton") == "conda 2.10.0; conda 3.6.0; "
    cuprite("adopt", old, says=["Downloading 2 packages", "no Triton"])
    assert downloads() == ["pytorch", "torchvision"]
    assert imported(old, "torch", "torchvision") == "conda 2.5.1; conda 0.20.1; "

    new_name, old_name = f"torch-2.10.0-triton-3.6.0-{ABI}", f"torch-2.5.1-torchvision-0.20.1-{ABI}"
    cuprite("cache", "clear", says=["removed 0 kernels"])
    cuprite("cache", "list", says=[new_name, old_name, "2 overlays, 3.0"])
    cuprite("cache", "remove", "../..", status=1, says=["has no overlay"])
    cuprite("cache", "remove", new_name, says=["removed 1 overlays"])
    assert not list(STORE.glob("packages/triton*")) and imported(old, "torch") == "conda 2.5.1; "
    said = imported(first, "torch")
    assert "is gone" in said and f"`cuprite adopt {first}/bin/python`" in said and said.endswith("pip 2.10.0; ")
    cuprite("adopt", first)
    assert "libcufft" not in downloads() and imported(first, "torch") == "conda 2.10.0; "
    cuprite("cache", "remove", "--all", says=["removed 2 overlays, 3.0"])
    assert sorted(path.name for path in STORE.rglob("*")) == ["format", "lock", "packages"]


def an_interrupted_or_failed_download_leaves_the_environment_alone():
    folder = environment("venv", torch="2.10.0")
    before, Mirror.stalls = contents_of(folder), True
    adoption = subprocess.Popen([CUPRITE, "adopt", folder], stderr=subprocess.PIPE, start_new_session=True, text=True)
    Mirror.stalled.wait()
    next(line for line in adoption.stderr if "% pytorch" in line)
    # It ends the command as Ctrl-C does. A test that runs in the background has SIGINT ignored.
    os.killpg(adoption.pid, signal.SIGTERM)
    assert adoption.wait() != 0 and contents_of(folder) == before and list(STORE.glob("packages/.libcufft*"))
    Mirror.go_on.set()
    cuprite("cache", says=["0 overlays"])

    # A limit on the size of files fails a write as a full disk does.
    limited = ["bash", "-c", 'trap "" XFSZ; ulimit -f 1024; exec "$@"', "-", CUPRITE, "adopt", folder]
    run(limited, status=1, says=["cannot fetch libcufft", "File too large", "the environment is unchanged"])
    package = next(Path("served").rglob("libcufft*"))
    whole = package.read_bytes()
    package.write_bytes(next(Path("served").rglob("libcublas*")).read_bytes())
    cuprite("adopt", folder, status=1, says=["cannot fetch libcufft", "hash mismatch"])
    package.write_bytes(whole)
    assert contents_of(folder) == before

    downloads()
    cuprite("adopt", folder)
    fetched = downloads()
    assert "libcufft" in fetched and "pytorch" not in fetched and not list(STORE.glob("packages/.libcufft*"))
    assert imported(folder, "torch") == "conda 2.10.0; "


def a_torch_that_pip_has_changed_is_not_overlaid():
    folder = environment("venv", torch="2.5.1", torchvision="0.20.1")
    doctor = functools.partial(cuprite, "doctor", "--emulate=gfx1100", VIRTUAL_ENV=str(folder))
    doctor(says=["torch 2.5.1 of", "carries no PTX", f"fix: run `cuprite adopt {folder}/bin/python`"])
    cuprite("adopt", folder)
    doctor(says=["uses 2.5.1 from"])
    pip_install(folder, "torchvision", "0.25.0")
    assert imported(folder, "torch", "torchvision") == "conda 2.5.1; pip 0.25.0; "
    pip_install(folder, "torch", "2.10.0")
    said = imported(folder, "torch")
    assert "now has torch 2.10.0, and the overlay is for 2.5.1. Run `cuprite adopt" in said, said
    assert said.endswith("\npip 2.10.0; ")
    cuprite("adopt", folder, says=["no CUDA build of torchvision", "nms", "have one: 2.5.1.", "--release 2.5.1\n"])
    assert imported(folder, "torch", "torchvision") == "conda 2.10.0; pip 0.25.0; "


def without_a_partner_it_gives_the_command_that_works():
    for name, versions, problem, best, origins in [
        ("it's empty", {}, "has no torch", "2.10.0", "conda 2.10.0; conda 3.6.0; "),
        ("newer", {"torch": "2.11.0", "triton": "3.7.0"}, "of PyTorch 2.11.0", "2.10.0", "conda 2.10.0; conda 3.6.0; "),
        ("incomplete", {"torch": "2.8.0"}, "libabsent", "2.10.0", "conda 2.10.0; conda 3.6.0; "),
        ("nightly", {"torch": "2.12.0.dev1", "torchvision": "0.27.0"}, "dev1", "2.5.1", "conda 2.5.1; conda 0.20.1; "),
    ]:
        folder = environment(name, **versions)
        before = contents_of(folder)
        said = cuprite("adopt", folder, status=1, says=[problem, f"Python {PYTHON}: 2.5.1, 2.10.0. "])
        command = said.splitlines()[-1]
        assert command.endswith(f"--release {best}") and contents_of(folder) == before
        run(["sh", "-c", command], PATH=f"{Path(CUPRITE).parent}:{os.environ['PATH']}")
        companion = "torchvision" if "torchvision" in versions else "triton"
        assert imported(folder, "torch", companion, "sympy") == origins + "conda 1.14.0; "
        cuprite("adopt", folder, "--undo")
        assert contents_of(folder) == before


def each_kind_of_mirror_setting_is_followed():
    folder, server = environment("venv"), os.environ.pop("CONDA_CHANNEL_ALIAS")
    channel, absent = f"{server}/conda-forge", f"{server}/absent/conda-forge"
    usual = cuprite("adopt", folder, status=1, says=["cannot read conda-forge's index"]).split()[4]
    for file, text in [
        (".condarc", f"channel_alias: {server}"),
        (".condarc", f"channel_alias: {absent}\ncustom_channels:\n  conda-forge: {server}\nproxy_servers:"),
        (".conda/condarc.d/ours.yml", f"channels: [defaults, '{channel}/']"),
        (".mambarc", f"mirrored_channels:\n  conda-forge: ['{absent}', '{channel}']"),
        (".condarc", f"channel_alias: {Path('served').absolute().as_uri()}"),
        (".pixi/config.toml", f'[mirrors]\n"{usual}" = ["{channel}"]'),
    ]:
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        Path(file).write_text(text)
        cuprite("adopt", folder, "--release=2.10", says=["Downloading 8 packages", "torch 2.10.0"])
        cuprite("cache", "remove", "--all")
        Path(file).unlink()

    for encoding in ["utf-8-sig", "utf-16", "latin-1"]:
        Path(".condarc").write_text(f"channel_alias: {server}\r\nchannels: [conda-forge]  # größe\r\n", encoding)
        cuprite("adopt", folder, status=1, says=[f"Reading the index of {channel}", "has no torch"])
    Path(".condarc").unlink()

    Mirror.password = "sesame"
    for password, status in [("guess", 1), ("sesame", 0)]:
        address = server.replace("//", f"//me:{password}@")
        said = cuprite("adopt", folder, "--release=2.10.0", status=status, CONDA_CHANNEL_ALIAS=address)
        assert password not in said, said
    holders = [path for path, contents in contents_of(STORE).items() if b"sesame" in (contents or b"")]
    assert all(path.is_relative_to(STORE / "index") for path in holders), holders
    assert (STORE / "index").stat().st_mode & 0o077 == 0
    Path(".condarc").write_text("channels: [")
    cuprite("adopt", folder, status=1, says=[".condarc"])


def what_cannot_be_done_is_explained():
    folder = environment("venv", torch="2.10.0")
    cuprite("adopt", "absent/python", status=1, says=["cannot run absent/python"])
    cuprite("adopt", "true", status=1, says=["true is not a Python"])
    cuprite("adopt", folder, "--release", "2.10 cpu*", status=2, says=["such as 2.10.0"])
    cuprite("adopt", folder, status=1, says=["holds other files"], CUPRITE_OVERLAY_DIR=str(folder))

    built = environment("built", torch="2.10.0")
    (built / SITE / "torch/lib").mkdir()
    (built / SITE / "torch/lib/libtorch_python.so").write_bytes(b"\0sm_80 sm_86 compute_86\0")
    cuprite("adopt", built, says=["carries PTX, and works as it is"])
    assert not Mirror.requests

    cuprite("adopt", folder)
    (STORE / "format").write_text("2\n")
    before = contents_of(STORE)
    for arguments, status in [(["adopt", folder], 1), (["cache", "remove", "--all"], 1), (["cache", "list"], 0)]:
        cuprite(*arguments, status=status, says=['have format "2", and this Cuprite knows only 1'])
    assert contents_of(STORE) == before
    next(STORE.glob("torch-*/overlay.json")).write_text('{"format": 2}')
    said = imported(folder, "torch")
    assert "it has format 2" in said and said.endswith("pip 2.10.0; ")


with tempfile.TemporaryDirectory() as home:
    os.chdir(home)
    STORE = Path(home, ".cache/cuprite/overlays")
    write_channel(Path("served/conda-forge"))
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Mirror, directory="served"))
    # A client that is interrupted breaks the connection.
    server.handle_error = lambda *_: None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    kept = {name: os.environ[name] for name in ["PATH", "CUPRITE_HIP"]}
    os.environ.clear()
    address = f"http://127.0.0.1:{server.server_port}"
    # A request for the real channel ends at our server, which is no proxy and refuses it.
    os.environ.update(kept, HOME=home, CONDA_CHANNEL_ALIAS=address, HTTPS_PROXY=address)
    globals()[CHECK]()
