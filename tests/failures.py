"""Programs that fail, each with the category that it must get and words that its evidence must have."""

from typing import NamedTuple


class Failure(NamedTuple):
    category: str
    evidence: str
    program: str


# A port that is this program's own, and on which nothing listens.
CLOSED_PORT = "import socket\nheld = socket.socket()\nheld.bind(('127.0.0.1', 0))\nport = held.getsockname()[1]\n"
TRAIN = "for step in range(50): print(f'step {step} loss={1 / (step + 1):.3f}')\n"
CAUGHT = "import sys, traceback\ntry:\n    open('cache.bin')\nexcept OSError:\n    traceback.print_exc()\n"
# Waits until the runner has taken what was written to stderr, which settles the order of the two streams.
DRAIN = "import fcntl, termios\nwhile any(fcntl.ioctl(2, termios.FIONREAD, b'0000')): pass\n"
ON_STDERR = "import sys\nsys.stdout = sys.stderr\n"

PYTHON = {
    "name": Failure("code", "NameError", "print(learning_rate)"),
    "syntax": Failure("code", "SyntaxError", "def train(:\n    pass"),
    "assertion": Failure("code", "AssertionError", "assert 1 > 2"),
    "own exception": Failure(
        "code", "Diverged: at", "class Diverged(Exception): pass\nraise Diverged('at step 3')"
    ),
    "recursion": Failure("code", "RecursionError", "def f(): f()\nf()"),
    "after training": Failure("code", "ZeroDivisionError", TRAIN + "1 / 0"),
    "group": Failure("code", "KeyError", "raise ExceptionGroup('workers', [KeyError('lr')])"),
    "arguments": Failure("code", "--lr", "import argparse\nargparse.ArgumentParser().parse_args(['--lr'])"),
    "open files": Failure(
        "code",
        "Too many open files",
        "import resource\n"
        "resource.setrlimit(resource.RLIMIT_NOFILE, (20, 20))\nfiles = [open('/dev/null') for _ in range(99)]",
    ),
    "segfault": Failure("code", "SIGSEGV", "import ctypes\nctypes.string_at(0)"),
    "abort": Failure("code", "SIGABRT", "import os\nos.abort()"),
    "module": Failure("import", "No module named 'no_such_module'", "import no_such_module"),
    "member": Failure("import", "cannot import name", "from os import no_such_name"),
    "library": Failure("import", "libabsent.so.9", "import ctypes\nctypes.CDLL('libabsent.so.9')"),
    "file": Failure("missing-file", "data/train.csv", "open('data/train.csv')"),
    "child's file": Failure(
        "missing-file", "absent.txt", "import subprocess\nsubprocess.run(['cat', 'absent.txt'], check=True)"
    ),
    "pool": Failure(
        "missing-file",
        "shard-0",
        "import multiprocessing\nwith multiprocessing.Pool(1) as pool: pool.map(open, ['shard-0'])",
    ),
    "allocation": Failure("host-memory", "MemoryError", "bytearray(1 << 60)"),
    "disk": Failure("disk-full", "No space left", "with open('/dev/full', 'w') as file: file.write('weights')"),
    "file size": Failure(
        "disk-full",
        "File too large",
        "import resource\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))\nwith open('big', 'w') as file: file.write('x' * 99)",
    ),
    "refused": Failure(
        "network", "Connection refused", CLOSED_PORT + "socket.create_connection(('127.0.0.1', port))"
    ),
    "download": Failure(
        "network",
        "URLError",
        CLOSED_PORT + "import urllib.request\nurllib.request.urlopen(f'http://127.0.0.1:{port}/data')",
    ),
    "port": Failure("network", "already in use", CLOSED_PORT + "socket.socket().bind(('127.0.0.1', port))"),
    "host name": Failure(
        "network", "gaierror", "import socket\nsocket.getaddrinfo('data', 80, flags=socket.AI_NUMERICHOST)"
    ),
    "silent": Failure("unknown", "step 49", TRAIN + "raise SystemExit(3)"),
    "killed": Failure("unknown", "SIGKILL", "import os\nos.kill(os.getpid(), 9)"),
    "137": Failure("unknown", "137", "raise SystemExit(137)"),
    # What surrounds an error.
    "stated cause": Failure(
        "missing-file",
        "vocabulary",
        "try:\n    open('vocabulary')\nexcept OSError as error:\n    raise RuntimeError('cannot load') from error",
    ),
    "at exit": Failure(
        "import",
        "no_such_module",
        "import atexit\natexit.register(lambda: 1 / 0)\n"
        "atexit.register(print, 'closing the run')\nimport no_such_module",
    ),
    "colours and a bar": Failure(
        "missing-file",
        "FileNotFoundError",
        "import sys, traceback\n"
        "sys.excepthook = lambda *error: print('\\x1b[31m' + '\\x1b[0m\\x1b[31m'.join("
        "traceback.format_exception(*error)), end='\\x1b[0m\\r 40%|#### | 4/10\\n', file=sys.stderr)\n"
        "print('\\r 30%|###  | 3/10', end='', file=sys.stderr)\nopen('absent')",
    ),
    "reported and exited": Failure("missing-file", "cache.bin", CAUGHT + "sys.exit(2)"),
    # Errors that were not the cause.
    "survived, then another": Failure("code", "KeyError", CAUGHT + TRAIN + "{}['lr']"),
    "overtaken by the traceback": Failure(
        "code",
        "KeyError",
        "import atexit, os\nrunner = os.getppid()\n"
        "os.kill(runner, 19)\natexit.register(os.kill, runner, 18)\n" + CAUGHT + TRAIN + "{}['lr']",
    ),
    "survived, then silent": Failure("unknown", "step 49", CAUGHT + DRAIN + TRAIN + "sys.exit(1)"),
    "survived on one stream": Failure(
        "unknown", "shard 8", CAUGHT + ON_STDERR + "for shard in range(9): print('shard', shard)\nsys.exit(1)"
    ),
    "survived, then chose a status": Failure(
        "unknown", "evaluated", CAUGHT + DRAIN + "print('trained\\nevaluated')\nsys.exit(3)"
    ),
    "survived, then killed": Failure("unknown", "cache.bin", CAUGHT + "import os\nos.kill(os.getpid(), 9)"),
    "retried": Failure(
        "unknown", "retrying", "print('OSError: Connection refused; retrying')\nraise SystemExit(1)"
    ),
    "warning": Failure(
        "unknown", "No space", "import warnings\nwarnings.warn('No space left on device')\nraise SystemExit(1)"
    ),
    "being handled": Failure(
        "code", "KeyError", "try:\n    import no_such_module\nexcept ImportError:\n    {}['lr']"
    ),
    "in a thread": Failure(
        "unknown",
        "absent",
        "import threading\n"
        "thread = threading.Thread(target=open, args=['absent'])\n"
        "thread.start()\nthread.join()\nraise SystemExit(1)",
    ),
    "in the source": Failure("code", "ZeroDivisionError", "'CUDA out of memory' * (1 // 0)"),
}

SHELL = {
    "command": Failure("missing-file", "no-such-tool", "no-such-tool --help"),
    "script": Failure("missing-file", "absent.py", "name=absent; python3 $name.py; exit $?"),
    "syntax": Failure("code", "syntax error", "eval 'if then'"),
    "crash behind a shell": Failure("code", "Segmentation fault", "sh -c 'kill -SEGV $$'; exit $?"),
    "survived": Failure("unknown", "three", "exec 2>&1; cat absent; echo one; echo two; echo three; exit 1"),
}

LOADER = """
class Data(torch.utils.data.Dataset):
    def __len__(self): return 4
    def __getitem__(self, index): return {}
list(torch.utils.data.DataLoader(Data(), num_workers=1))
"""
SMALL_MOUNT = """
import ctypes, os
assert ctypes.CDLL(None).unshare(0x20000) == 0
assert os.system("mount --make-rprivate / && mkdir -p small && mount -t tmpfs -o size=64k none {}") == 0
"""
TORCHRUN = """
open("worker.py", "w").write({!r})
torch.distributed.run.main(["--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2", "--no-python",
                            "/usr/bin/python3", "worker.py"])
"""
ONE_RANK = "import os, sys, time\nif os.environ['RANK'] == '0': time.sleep(1000)\n"
TWO_RANKS = """
import datetime, os, time
peer = os.fork()
rank = int(peer == 0)
torch.distributed.init_process_group("gloo", "file://" + os.path.abspath("meeting"), rank=rank, world_size=2)
torch.distributed.barrier()
"""

TORCH = {
    "shapes": Failure("code", "shapes cannot be multiplied", "torch.nn.Linear(3, 4)(torch.zeros(2, 5))"),
    "state": Failure(
        "code", "size mismatch", "torch.nn.Linear(3, 4).load_state_dict(torch.nn.Linear(5, 6).state_dict())"
    ),
    "checkpoint": Failure("missing-file", "last.pt", "torch.load('last.pt')"),
    "allocation": Failure("host-memory", "DefaultCPUAllocator", "torch.empty(1 << 58)"),
    "no CUDA": Failure("setup", "CUDA", "torch.zeros(1).cuda()"),
    "no launcher": Failure("setup", "RANK", "torch.distributed.init_process_group('gloo')"),
    "loader's file": Failure("missing-file", "0.jpg", LOADER.format("open(f'{index}.jpg')")),
    "loader's crash": Failure("code", "Segmentation", LOADER.format("__import__('ctypes').string_at(0)")),
    "disk": Failure(
        "disk-full", "RuntimeError", SMALL_MOUNT.format("small") + "torch.save(torch.zeros(99999), 'small/w')"
    ),
    "shared memory": Failure(
        "shared-memory", "RuntimeError", SMALL_MOUNT.format("/dev/shm") + LOADER.format("torch.zeros(99999)")
    ),
    "store": Failure(
        "network",
        "127.0.0.1",
        CLOSED_PORT + "import datetime\n"
        "torch.distributed.TCPStore('127.0.0.1', port, timeout=datetime.timedelta(milliseconds=50))",
    ),
    "lost peer": Failure(
        "network",
        "[rank0]: RuntimeError",
        TWO_RANKS + "if rank: os._exit(0)\nos.wait()\ntorch.distributed.all_reduce(torch.ones(1))",
    ),
    "true error before its echo": Failure(
        "missing-file",
        "[rank1]: FileNotFoundError",
        TWO_RANKS + "if rank: open('shard-1')\nos.wait()\ntorch.distributed.all_reduce(torch.ones(1))",
    ),
    "skipped collective": Failure(
        "hang",
        "Timed out",
        TWO_RANKS + "group = torch.distributed.new_group()\nif rank: time.sleep(1000)\n"
        "import atexit\natexit.register(os.kill, peer, 9)\n"
        "options = torch.distributed.AllreduceOptions()\noptions.timeout = datetime.timedelta(milliseconds=50)\n"
        "group.allreduce([torch.ones(1)], options).wait()",
    ),
    "torchrun": Failure("import", "no_such_module", TORCHRUN.format(ONE_RANK + "import no_such_module")),
    "torchrun's crash": Failure("code", "exitcode: -11", TORCHRUN.format(ONE_RANK + "os.kill(os.getpid(), 11)")),
    "torchrun, survived": Failure(
        "unknown", "", TORCHRUN.format(ONE_RANK + CAUGHT + ON_STDERR + TRAIN + "sys.exit(1)")
    ),
}

TENSORFLOW = {
    "shapes": Failure("code", "InvalidArgumentError", "tf.matmul(tf.zeros([2, 3]), tf.zeros([2, 3]))"),
    "graph": Failure(
        "code", "InvalidArgumentError", "tf.function(lambda at: tf.gather(tf.zeros(3), at))(tf.constant([7]))"
    ),
    "file": Failure("missing-file", "absent.tfrecord", "list(tf.data.TFRecordDataset('absent.tfrecord'))"),
    "checkpoint": Failure("missing-file", "absent", "tf.train.load_checkpoint('absent/model')"),
    "allocation": Failure("host-memory", "OOM when allocating", "tf.random.normal([1 << 25, 1 << 25])"),
    "disk": Failure("disk-full", "No space left", "tf.io.write_file('/dev/full', 'x' * 99999)"),
    "survived": Failure(
        "unknown",
        "step 49",
        "try:\n    tf.random.normal([1 << 25, 1 << 25])\n"
        "except tf.errors.ResourceExhaustedError:\n    pass\n" + ON_STDERR + TRAIN + "sys.exit(1)",
    ),
}

# Rank 1 of two runs these, while rank 0 waits for it. Open MPI sometimes garbles its report of an abort.
MPI = {
    "exception": Failure(
        "missing-file",
        "shard-1",
        "sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(1))\nopen('shard-1')",
    ),
    "abort": Failure("code", "", "world.Abort(3)"),
    "bad rank": Failure("code", "", "world.Set_errhandler(MPI.ERRORS_ARE_FATAL)\nworld.send(1, dest=9)"),
    "segfault": Failure("code", "Segmentation fault", "import ctypes\nctypes.string_at(0)"),
    "silent": Failure("unknown", "", "os._exit(7)"),
}

STACK = 'Traceback (most recent call last):\n  File "/work/train.py", line 31, in <module>\n    model(batch)\n'
CUDA_HINTS = (
    "\nCUDA kernel errors might be asynchronously reported at some other API call, so the stacktrace below might "
    "be incorrect.\nFor debugging consider passing CUDA_LAUNCH_BLOCKING=1\n"
)
CUDA_OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total capacity of"
NCCL_AT_EXIT = (
    "\n[rank0]:[W102 10:00:00.123456789 ProcessGroupNCCL.cpp:1524] Warning: WARNING: destroy_process_group() was "
    "not called before program exit, which can leak resources.\n"
)
WATCHDOG = (
    "terminate called after throwing an instance of 'c10::DistBackendError'\n"
    "  what():  [PG 0 Rank 1] Process group watchdog thread terminated with exception: {}\n"
    "Exception raised from run at ProcessGroupNCCL.cpp:1 (most recent call first):\n"
    + "".join(f"frame #{frame}: clone + 0x43 (0x7f0 in /lib/libc.so.6)\n" for frame in range(9))
)


def replay(category, evidence, text, end="raise SystemExit(1)"):
    return Failure(category, evidence, f"import os, sys\nprint({text!r}, file=sys.stderr)\n{end}")


def on_rank(rank, text):
    return "".join(f"[rank{rank}]: {line}\n" for line in text.splitlines())


# No GPU is used: these print what the libraries do when one fails.
REPLAYED = {
    "torch memory": replay("gpu-memory", "2.00 GiB", on_rank(0, STACK + CUDA_OOM) + NCCL_AT_EXIT),
    "tensorflow memory": replay(
        "gpu-memory",
        "GPU_0_bfc",
        STACK + "tensorflow.python.framework.errors_impl.ResourceExhaustedError: Graph execution error:\n\n"
        'Detected at node dense/MatMul defined at (most recent call last):\n  File "/work/train.py", line 31, in '
        "<module>\n\nOOM when allocating tensor with shape[128,768] and type float on "
        "/job:localhost/replica:0/task:0/device:GPU:0 by allocator GPU_0_bfc\n\t [[{{node dense/MatMul}}]]",
    ),
    "jax memory": replay(
        "gpu-memory",
        "RESOURCE_EXHAUSTED",
        STACK + "jaxlib.xla_extension.XlaRuntimeError: "
        "RESOURCE_EXHAUSTED: Out of memory while trying to allocate 99 bytes.",
    ),
    "architecture": replay(
        "gpu-architecture",
        "no kernel image",
        "RuntimeError: CUDA error: no kernel image is available for execution on the device" + CUDA_HINTS,
    ),
    "driver": replay(
        "gpu-architecture",
        "too old",
        STACK + "RuntimeError: The NVIDIA driver on your system is too old (found version 11040).",
    ),
    "ECC": replay(
        "gpu-fault", "ECC", STACK + "RuntimeError: CUDA error: uncorrectable ECC error encountered" + CUDA_HINTS
    ),
    "ECC in the watchdog": replay(
        "gpu-fault",
        "ECC",
        WATCHDOG.format("CUDA error: uncorrectable ECC error encountered" + CUDA_HINTS),
        "os.abort()",
    ),
    "off the bus": replay("gpu-fault", "Xid", "NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus."),
    "bad index": replay(
        "code", "device-side", STACK + "RuntimeError: CUDA error: device-side assert triggered" + CUDA_HINTS
    ),
    "NCCL's timeout": replay(
        "hang",
        "Watchdog",
        WATCHDOG.format("[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=4)"),
        "os.abort()",
    ),
    "NCCL's network": replay(
        "network",
        "ncclSystemError",
        STACK + "torch.distributed.DistBackendError: NCCL error in: "
        "NCCLUtils.hpp:275\nncclSystemError: System call (e.g. socket, malloc) or external library call failed",
    ),
    "NCCL's shared memory": replay(
        "shared-memory",
        "/dev/shm/nccl",
        STACK + "torch.distributed.DistBackendError: NCCL "
        "error in: NCCLUtils.hpp:275\nLast error:\n"
        "Error while creating shared memory segment /dev/shm/nccl-a (size 9)",
    ),
    "memory before echoes": replay(
        "gpu-memory",
        "[rank1]",
        on_rank(1, STACK + CUDA_OOM)
        + "".join(f"step {step}\n" for step in range(20))
        + on_rank(0, STACK + "RuntimeError: NCCL communicator was aborted"),
    ),
    "survived, then silent": replay("unknown", "step 49", STACK + CUDA_OOM, DRAIN + TRAIN + "sys.exit(1)"),
    "survived, then another": replay("code", "KeyError", STACK + CUDA_OOM, TRAIN + "{}['lr']"),
}
