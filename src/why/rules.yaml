# How failures are told from their logs. docs/why.md describes the format, in which a site can add its own.
# Patterns see one line at a time, without its prefix and colours. The first rule that fits a line counts.

prefixes:
  - '\(\w+ pid=\d+(, ip=[\d.]+)?\) '  # Ray
  - '\[\d+,\d+\]<std(out|err)>: ?'    # mpirun --tag-output
  - '\[(default|trainer)\d+\]:'       # torchrun --tee
  - '\[rank\d+\]: ?'                  # PyTorch
  - ' +[|+]( |$)'                     # exception groups

noise:
  - '\w*Warning: |\bWARNING\b|^\W*(?i:warn(ing)?)\b|\[(?i:warn(ing)?)\]'
  - '^\[?[IW](\d{4})? ?[\d:. ]*(\d|\w+\.cpp)'                  # PyTorch's and glog's
  - '^\d{4}-\d\d-\d\d [\d:.]+: [IWE] |^E0000 '                 # TensorFlow's, which even a sound run prints
  - ' NCCL INFO |^wandb: (?!ERROR)|^\[[\w.-]+:\d+\] (\[ ?\d+\]|\*\*\* (Process|End)|Signal|Failing|\d+ more|Set MCA)'
  - '^[-=*_+ ]+$|^ *\+[-+]+ (\d+ )?-+$|^╰'
  - '^frame #\d+: |^ *@ +0x|^Exception raised from |^\*\*\* Check failure stack trace|^terminate called recursively'
  - '^CUDA kernel errors might be|^For debugging consider|^Compile with .TORCH_USE_CUDA_DSA|^Search for .cuda'
  - 'Some NCCL operations have failed|To avoid data inconsistency|^Hint: If you want to see'
  - '^The above exception was|^During handling of the above'
  - '(^|\d +)(Aborted|Terminated)( +\(core dumped\))?( |$)|^Try .* for more information|^make(\[\d+\])?: \*\*\*'

asides:
  - '^Exception ignored|^Exception in thread|^Error in atexit|^--- Logging error'

recovery:
  - '(?i)\b(retrying|will retry|trying again|recovered|recovering|continuing|continues|carrying on|resuming)\b'
  - '(?i)\b(falling back|skipping|skipped|ignoring|(?<!un|not )handled|(reducing|halving) (the )?batch|^using a smaller|(training|run) (finished|completed?|done))\b'

progress:
  - '(?i)^(?!.*\b(sav(ed|ing)|fail|abort|exit|crash|stopp|interrupt)).*?\b(step|epoch|iter|iteration|batch)\b\W{0,3}\d'
  - '(?i)^(?!.*\b(sav(ed|ing)|fail|abort|exit|crash|stopp|interrupt)).*?(\b|_)loss\b\W{0,4}\d'

rules:
  # What the runner has seen

  - match: '^stoker: its shared memory \(/dev/shm\) is full'
    category: shared-memory
    finding: /dev/shm is full
    advice: &shm >-
      Give it more shared memory with --shm (`resources.shm`), or use fewer data loader workers or a smaller batch.
      Outside a container, free some of /dev/shm.
  - {match: '^stoker: its shared memory \(/dev/shm\) is full', signal: BUS, category: shared-memory,
     finding: /dev/shm is full, advice: *shm}
  - {match: '^stoker: if it ran out of shared memory', signal: BUS, category: shared-memory,
     finding: 'a bus error in a container, as when /dev/shm is full', advice: *shm}
  - match: '^stoker: the end of its log could not be written'
    category: disk-full
    finding: the disk had no room even for the end of its log
    advice: Free some space (`stoker gc`, `stoker delete --outputs`), or set the cloud's `root` to a larger disk.

  # GPUs

  - match: '(?<what>no kernel image is available for execution on the device|CUDA_ERROR_NO_BINARY_FOR_GPU|cudaErrorNoKernelImageForDevice|CUDA error: invalid device function)'
    category: gpu-architecture
    finding: '{what}'
    advice: >-
      The library was not built for this GPU. Use a build or an image (-d) for a CUDA that knows the card, rebuild
      extensions with TORCH_CUDA_ARCH_LIST set for it, or ask for another model with -g MODEL:COUNT.
  - match: '(?<what>CUDA driver version is insufficient for CUDA runtime version|The NVIDIA driver on your system is too old|PTX was compiled with an unsupported toolchain|Unsupported gpu architecture \S+)'
    category: gpu-architecture
    finding: '{what}'
    advice: The library's CUDA does not suit this machine's driver or card. Use a build or an image (-d) for the CUDA that `nvidia-smi` names.
  - match: '(?<what>(CUDA|HIP|NPU) out of memory(\. Tried to allocate [\d.]+ \w+)?|CUDA error: out of memory|Cuda failure \d* ?.out of memory.|CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation|CU(BLAS|DNN)_STATUS_ALLOC_FAILED|OOM when allocating tensor(?=.*(?i:gpu))|RESOURCE_EXHAUSTED: Out of memory while trying to allocate [\d.]+ ?\w+|Out of memory error on GPU \d+)'
    category: gpu-memory
    finding: '{what}'
    advice: &gpu-memory >-
      Use a smaller batch with gradient accumulation, mixed precision or activation checkpointing, or ask for a card
      with more memory with -g MODEL:COUNT (`resources.gpu`).
  - {exception: '^(torch|cupy)\..*OutOfMemoryError$', category: gpu-memory, advice: *gpu-memory}
  - match: '(?<what>(?i:uncorrectable (ECC|NVLink) error)( encountered| detected)?|CUDA_ERROR_(ECC|NVLINK)_UNCORRECTABLE|(GPU )?has fallen off the bus|GPU is lost|Unable to determine the device handle for GPU|NVRM: Xid \S+ (48|6[234]|7[49]|9[45]|119|120)\b|Invalid access of peer GPU memory over nvlink or a hardware error|CUDA-capable device\(s\) is/are busy or unavailable|CUDA error: (unspecified launch failure|unknown error|system not yet initialized)|CUDA unknown error)'
    category: gpu-fault
    finding: '{what}'
    advice: >-
      The card or its driver is at fault; `nvidia-smi -q` and the Xid lines of `dmesg` on that host say more. With
      --retries N (`retries`) the job is started again, on another node where there is one.
  - match: '(?<what>device-side assert triggered|an illegal memory access was encountered|CUDA error: misaligned address|CUDA_ERROR_ILLEGAL_ADDRESS)'
    category: code
    finding: 'a CUDA kernel failed: {what}'
    advice: >-
      Most often an index or a label is out of range. Run it with -e CUDA_LAUNCH_BLOCKING=1 to get the true line. If
      it happens on one host only, suspect that card.
  - match: '(?<what>No CUDA GPUs are available|Found no NVIDIA driver|no CUDA-capable device is detected|invalid device ordinal|Torch not compiled with CUDA enabled|Duplicate GPU detected)'
    category: setup
    finding: '{what}'
    advice: A job sees only the GPUs that it asks for with -g (`resources.gpu`), numbered from 0, and needs a build of its library with CUDA.

  # Memory and disks

  - match: 'out of shared memory|insufficient shared memory|unable to (write to file|allocate shared memory.*|mmap .*|resize file) </torch_.*(No space left|Cannot allocate)|unable to allocate shared memory|Error while creating shared memory segment|failed to extend /dev/shm|No space left on device.*(/dev/shm|/psm_)|/dev/shm.*No space left on device'
    category: shared-memory
    advice: *shm
  - match: 'No space left on device|Disk quota exceeded|database or disk is full|Not enough (free )?disk space|\[Errno 27\] File too large|PytorchStreamWriter failed writing file|inline_container\.cc:\d+\] \. unexpected pos'
    category: disk-full
    advice: &disk >-
      Free some space or quota where it writes, keep fewer checkpoints, or write to a larger disk: temporary files to
      $STOKER_SCRATCH (the cloud's `scratch`), and results to $STOKER_OUTPUT (its `root`).
  - match: 'MemoryError\b|std::bad_alloc|DefaultCPUAllocator: (can.t allocate|not enough) memory|OOM when allocating tensor.*(?i:cpu)|Cannot allocate memory|^memory allocation of \d+ bytes failed'
    category: host-memory
    advice: >-
      An allocation was refused. Check the sizes in {place}; if they are right, ask for more with -M
      (`resources.memory`) or read the data as it is needed.

  # Set-up

  - match: '(No matching distribution found for|Could not find a version that satisfies the requirement) (?<package>\S+)|Because (?<package>\S+) was not found in'
    lines_after: 10
    category: setup
    finding: no version of {package} can be installed
    advice: Check the name and version of {package} in the requirements, the Python version (`python`), and that the index can be reached from there.
  - match: 'There are not enough slots available in the system'
    lines_after: 60
    category: setup
    finding: mpirun was asked for more processes than it has slots
    advice: Leave out mpirun's -n and set --replicas and --processes, or give it --oversubscribe.
  - match: 'environment variable (?<name>\w+) expected, but not set'
    category: setup
    finding: torch.distributed needs the variable {name}
    advice: Submit it with --launcher torch (`launcher`), which sets {name} and the others.

  # Imports

  - match: '(?<what>No module named ''?(?<module>[\w.]+)''?)'
    category: import
    finding: '{what}'
    advice: >-
      Add the package that provides {module} to the package's requirements.txt, or activate an environment that has
      it in `setup`, or name its interpreter with `python`. If it is your own code, check that it is shipped.
  - match: '(?<what>(?<library>[^\s:]+): cannot open shared object file)'
    category: import
    finding: '{what}'
    advice: Install {library} in the image (-d), or add its folder to LD_LIBRARY_PATH in `setup`, as `module load` does.
  - match: '\bImportError\b|undefined symbol: |version .(GLIBC|GLIBCXX|CXXABI)_[\d.]+. not found|numpy\.dtype size changed'
    category: import
    advice: >-
      The installed versions do not suit each other or the code in {place}. Pin those that work in requirements.txt,
      and check that no file of yours has a library's name.

  # Files

  - match: 'No such file or directory: [''"](?<path>.+?)[''"]|can.t open file ''(?<path>.+?)''|(?<path>[^\s:;]+)[:;] No such file or directory|FileNotFoundError: (?<path>\S+) not found'
    category: missing-file
    finding: '{path} does not exist'
    advice: &file >-
      A relative path starts at the job's working folder. Put the file in the package (ignored files are not
      shipped), give a container its folder with --mount, or check that the path exists on that cloud.
  - {match: 'FileNotFoundError\b|No such file or directory|errors_impl\.NotFoundError: .*(?i:file|director)', category: missing-file, advice: *file}
  - match: '(?<program>[^\s:]+): command not found$|^\S*sh: \d+: (?<program>[^\s:]+): not found$'
    category: missing-file
    finding: 'the command {program} was not found'
    advice: Install {program} or put it on PATH in `setup`, as with `module load`, or use an image (-d) that has it.
  - match: 'unable to (find the specified executable|launch the specified application as it could not (access|find))'
    lines_after: 30
    category: missing-file
    finding: mpirun could not find the program
    advice: Check the program's path, and that it exists on every host.

  # Other processes. Their echoes count only if no error before them does.

  - match: 'failed \(exitcode: -(11|4|8)\)|DataLoader worker .* killed by signal: (Segmentation|Illegal|Floating)|process \d+ terminated with signal SIG(SEGV|ILL|FPE)'
    lines_after: 10
    category: code
    finding: one of its processes crashed in native code
    advice: &crash >-
      Run it with -e PYTHONFAULTHANDLER=1 to see the Python line. Look for a compiled extension that does not suit
      the installed libraries, or for endless recursion.
  - match: 'failed \(exitcode: -9\)|DataLoader worker .* killed by signal: Killed|process \d+ terminated with signal SIGKILL'
    lines_after: 10
    category: unknown
    finding: one of its processes was killed by SIGKILL
    advice: &killed >-
      No kill for lack of memory was recorded, though one can go unseen; `dmesg` on that host would show it, and -M
      would help. Otherwise a person or a program killed it.
  - {match: 'failed \(exitcode: -6\)', echo: true, category: code, finding: one of its processes aborted, advice: *crash}
  - match: 'failed \(exitcode: (?<status>-?\d+)\) local_rank: (?<rank>\d+)|process (?<rank>\d+) terminated with exit code (?<status>\d+)'
    echo: true
    category: unknown
    finding: local rank {rank} exited with {status} and gave no reason
  - match: 'MPI_ABORT was invoked on rank (?<rank>\d+)'
    echo: true
    lines_after: 10
    category: code
    finding: rank {rank} called MPI_Abort
    advice: The program gave up by itself; have it print the reason before it calls MPI_Abort.
  - match: '\*\*\* (?<what>MPI_ERR_\w+: .*)'
    lines_after: 10
    category: code
    finding: '{what}'
    advice: Correct the arguments of the MPI call that the log names.
  - match: '(mpirun|mpiexec|prterun)\S* (detected that one or more processes exited|has exited due to|noticed that process)'
    echo: true
    lines_after: 40
    category: unknown
    finding: an MPI process exited early and gave no reason
  - match: 'ORTE_ERROR_LOG: .*show_help\.c'
    echo: true
    category: code
    finding: a rank aborted, and Open MPI lost the text of its message
    advice: A rank called MPI_Abort or made a bad MPI call, whose code is the exit status. Have the program print the reason itself.
  - match: 'ChildFailedError|CalledProcessError|ProcessRaisedException|BrokenProcessPool|DataLoader worker .* exited unexpectedly|Primary job +terminated normally|exits with return code = |^srun: error: .*Exited with exit code'
    echo: true
    lines_after: 10
    category: unknown
  - match: '(?<what>Watchdog caught collective operation timeout|Timed out waiting \d+ms for (send|recv) operation to complete)'
    echo: true
    category: hang
    finding: 'a collective timed out: {what}'
    advice: >-
      Another rank was stuck or slow, or skipped this collective. With --hang-timeout (`hang_timeout`) below that
      timeout, Stoker captures every stack and names the odd rank.
  - match: '(?<what>Connection (closed|reset) by (remote )?peer|ncclRemoteError|remote process exited or there was a network error|NCCL communicator was aborted|Broken pipe|Socket closed|Failed to recv, got 0 bytes)'
    echo: true
    category: network
    finding: 'the other side went away: {what}'
    advice: If that was another rank, its log says why (`stoker logs --task`). If the network is at fault, --retries N with `retry_on` set to network starts the job again.
  - match: '^stoker: connection closed: (?<what>.*)'
    echo: true
    category: network
    finding: '{what}'
    advice: The log of that trainer or server may say more (`stoker logs --task`). With --retries N the job goes on from its last save.

  # The network

  - match: 'Address already in use|EADDRINUSE|(?i:address already in use)'
    category: network
    advice: Another program has that port. With --launcher, Stoker chooses a free one; use $MASTER_PORT rather than a fixed number.
  - match: 'ncclSystemError|ncclInternalError|NCCL error|NCCL WARN (NET/|socket|Bootstrap)|Unable to find address for|Gloo connectFullMesh failed|DistStoreError|DistNetworkError|Rendezvous(Timeout|Connection)Error|client socket has (timed out|failed to connect)|ORTE (has lost communication|was unable to reliably start)'
    category: network
    advice: >-
      The ranks could not reach each other. Run it with -e NCCL_DEBUG=INFO, name the interface with NCCL_SOCKET_IFNAME
      or GLOO_SOCKET_IFNAME, and check that every rank starts and that no firewall is between the hosts.
  - match: 'Connection (refused|timed out)|Name or service not known|Temporary failure in name resolution|Could not resolve host|Network is unreachable|No route to host|Max retries exceeded with url|CERTIFICATE_VERIFY_FAILED|HTTP Error 5\d\d|\b5\d\d Server Error|(Failed|couldn.t) (to )?connect to|failed to connect to all addresses'
    category: network
    advice: &network >-
      Check the address, and that it can be reached from where the job runs. Compute nodes often have no way out: set
      a proxy with -e HTTPS_PROXY=..., or download beforehand and ship or mount the files.
  - {exception: '(^|\.)(Connection\w*Error|URLError|gaierror|RemoteDisconnected|IncompleteRead|(Read|Connect)Timeout\w*|UnavailableError)$|^socket\.timeout$', category: network, advice: *network}
  - {match: '^TimeoutError: .*timed out$', category: network, advice: *network}

  # The program's own errors

  - match: '\[Errno (5|116)\]|Input/output error|Stale file handle'
    category: unknown
    advice: The file system failed it, which is no fault of the program. Tell whoever runs the machine, and use `stoker resubmit`.
  - match: 'Too many open files'
    category: code
    advice: Close files once they are read, or raise the limit with `ulimit -n` in `setup`.
  - match: 'Permission denied|Read-only file system'
    category: code
    advice: Check the file's owner and mode, and that its mount is not `ro`. A job may always write to $STOKER_OUTPUT and $STOKER_SCRATCH.
  - match: '^\S+: error: (?<what>(unrecognized arguments|the following arguments are required|argument ).*)|^FATAL Flags parsing error: (?<what>.*)'
    category: code
    finding: '{what}'
    advice: Correct the program's arguments in `run` or `args`; `stoker show` has the command as it was run.
  - {exception: '^KeyboardInterrupt$', category: unknown, advice: Something sent it SIGINT. `stoker resubmit` runs it again.}
  - exception: '.'
    category: code
    advice: &code Correct the error in {place}, and submit the job again. Trying it again unchanged will not help.
  - {match: '^ +what\(\): +(?<what>.+)', lines_after: 10, category: code, finding: '{what}', advice: *code}
  - match: 'Assertion .* failed|Check failed: |^\S*sh: .*(syntax error|unbound variable)|^panic: |panicked at '
    category: code
    advice: *code

  # Signals

  - {signal: SEGV, category: code, finding: it crashed in native code (segmentation fault), advice: *crash}
  - {signal: FPE, category: code, finding: it crashed in native code (arithmetic fault), advice: *crash}
  - {signal: ABRT, category: code, finding: it aborted in native code, advice: *crash}
  - signal: ILL
    category: code
    finding: it met an instruction that this processor lacks
    advice: A library was built for a newer processor, as with AVX-512. Use another build or image (-d), or other nodes.
  - signal: BUS
    category: unknown
    finding: it touched mapped memory that was not there (bus error)
    advice: Either /dev/shm was full, which --shm (`resources.shm`) cures in a container, or a mapped file was cut short or replaced.
  - {signal: XFSZ, category: disk-full, finding: it wrote a file beyond the size limit, advice: Raise `ulimit -f` in `setup`; or write smaller files.}
  - {signal: XCPU, category: timeout, finding: it used up its limit of CPU time, advice: Raise `ulimit -t` in `setup`.}
  - {signal: KILL, category: unknown, finding: it was killed by SIGKILL, advice: *killed}
  - signal: TERM
    category: unknown
    finding: it was ended by SIGTERM, which Stoker did not send
    advice: Look for who did, such as an administrator or a watchdog. `stoker resubmit --resume` goes on in the same files.
