"""What test_docs.py does with each `sh` block of the manual. The key is its page and the anchor of its heading.

A block is run in the lab if it can be. One that is not says why, and its commands and flags are still checked.
"""

from harness.reader import NotRun, Run, Setting
from harness.storage import KEY
from harness.team import PASSWORD

LAPTOP = Setting()
RACK = Setting(("ssh",))
SLURM = Setting(("slurm",))
DOCKER = Setting(("docker",))
QUEUES = Setting(("ssh",), queues=True)
ALICE = Setting(user="alice")
ADMIN = Setting(user="admin")
LONG = Setting(long=True)
JUPYTER = Setting(("jupyter",), long=True)
STORE = Setting(("seaweedfs",), long=True)
KUBERNETES = Setting(("kubernetes",), long=True)
TRAINER = Setting(("trainer", "ssh"), long=True)
FRAMEWORKS = Setting(("frameworks",), long=True)

BUILDS = NotRun("it builds the checkout, as scripts/test does around these tests")
CHANGES_THE_MACHINE = NotRun("it changes a machine's accounts, packages or services")
INSTALLS = NotRun("it makes or installs a package; test_install.py does that in a bare system")
MEASURES = NotRun("it is a benchmark, which scripts/test --all runs with --quick")

TRAINED = "stoker run python3 train.py"
TAKE_THE_SMALL_NET = "sed -i /get_config_arg/s/tutorial/mlp/ examples/paddle_v1/fashion_mnist/trainer_config.py"
# A build may lack the console.
SERVE_A_CONSOLE = "mkdir console; echo page >console/index.html; export STOKER_CONSOLE_FOLDER=$PWD/console"
ADMINISTER_THE_CLUSTER = "export KUBECONFIG=/run/lab/kubernetes/admin.yaml PATH=$PATH:/run/kubernetes/bin"
SIGN_IN = (("Password of", f"{PASSWORD}\n"),)
SERVE_A_PAGE = """
stoker submit -n train python3 -m http.server --bind 127.0.0.1 6006
until curl --silent --output /dev/null 127.0.0.1:6006; do sleep 0.1; done
running train
"""
LEAVE_THE_SHELL = ("job> ", "exit\n")
AT_A_TERMINAL = """
echo "PS1='job> '" >prompt
export SHELL=/bin/sh ENV=$PWD/prompt
trap : INT
stoker() { command stoker "$@" || [[ $1-$? == forward-130 ]]; }
stoker submit --replicas 2 -e LINGER=3600 python3 train.py
running train
running train --task 1
"""

BLOCKS = {
    "README#stoker": BUILDS,
    "README#stoker 2": Run(LAPTOP),
    "README#further": Run(Setting(("docker", "slurm"))),
    "README#for-a-lab": Run(
        Setting(("rootless", "jupyter"), user="alice", long=True), typed=SIGN_IN, after="stoker stop notebook"
    ),
    "CONTRIBUTING#the-lab": NotRun("it starts a lab, as the fixtures of these tests do"),
    "api#api": Run(LAPTOP),
    "api#signing-in": Run(ALICE, before="STOKER_TOKEN=$(stoker token create curl)"),
    "ascend#the-launcher-ascend": Run(RACK),
    "ascend#stoker-ascend": Run(RACK),
    "benchmark#beside-other-queues": MEASURES,
    "cli#resubmitting": Run(LAPTOP, before=TRAINED),
    "clouds#clouds": Run(RACK),
    "clouds#signing-in": Run(SLURM, after="stoker cloud disconnect hpc"),
    "clouds#a-server-on-another-machine": Run(
        SLURM, after="ssh login 'export STOKER_HOME='$REMOTE_HOME'; stoker wait train && stoker server stop'"
    ),
    "console#the-web-console": Run(LAPTOP, before=f"{SERVE_A_CONSOLE}; {TRAINED}"),
    "console#working-on-it": BUILDS,
    "containers#containers-and-images": Run(DOCKER),
    "containers#saving-an-image": Run(DOCKER, after="running workbench"),
    "containers#saving-an-image 2": Run(DOCKER, after="stoker image delete nlp"),
    "containers#engines-without-root": CHANGES_THE_MACHINE,
    "datasets#datasets": Run(LAPTOP),
    "datasets#who-can-read-and-write-it": NotRun("it needs sudo; test_datasets.py fills a common cache"),
    "datasets#seeing-and-dropping": Run(LAPTOP),
    "experiments#sweeps": Run(LAPTOP),
    "experiments#one-job-after-another": Run(LAPTOP),
    "faults#the-chaos-run": NotRun("it runs the tests, of which these are a part"),
    "files#your-home-and-its-files": Run(SLURM),
    "files#disk-quotas": Run(ADMIN),
    "frameworks#frameworks": Run(SLURM),
    "gangs#gangs": Run(LAPTOP),
    "gpus#gpus-and-npus": Run(RACK),
    "gpus#which-cards-stoker-uses": Run(RACK),
    "hangs#hangs-and-warnings": Run(LAPTOP, before="export LINGER=3600", after="running resnet"),
    "hangs#hangs-and-warnings 2": Run(LAPTOP, after="stoker stop resnet"),
    "install#installing": INSTALLS,
    "install#the-deb": INSTALLS,
    "install#the-tarball": INSTALLS,
    "install#from-source": INSTALLS,
    "install#systemd": NotRun("it needs systemd; tests/vm runs the unit"),
    "kubernetes#kubernetes": Run(KUBERNETES, before=ADMINISTER_THE_CLUSTER),
    "kubernetes#kubernetes 2": Run(KUBERNETES),
    "launchers#launchers": Run(RACK),
    "launchers#your-own-torchrun": Run(FRAMEWORKS),
    "launchers#paddlepaddle": Run(FRAMEWORKS, before="cd examples/paddle"),
    "metrics#metrics": Run(LAPTOP, before=TRAINED),
    "moving#moving-to-stoker": Run(LAPTOP),
    "moving#sbatch-scripts": Run(SLURM),
    "moving#from-cloud-ml": Run(LONG),
    "moving#from-opus": Run(Setting(("slurm", "ray"), long=True)),
    "mpi#mpi": Run(LAPTOP),
    "notebooks#notebooks-and-editors": Run(JUPYTER, before=SERVE_A_PAGE),
    "notebooks#ssh-and-vs-code": Run(
        JUPYTER,
        # OpenSSH does not go by $HOME.
        before='ssh() { command ssh -F ~/.ssh/config "$@"; }; scp() { command scp -F ~/.ssh/config "$@"; }',
        after="stoker stop notebook train",
    ),
    "packages#packages": Run(LONG),
    "queues#queues-quotas-and-fair-share": Run(QUEUES),
    "queues#nodes": Run(QUEUES),
    "quick-start#quick-start": BUILDS,
    "quick-start#run-a-command": Run(SLURM),
    "quick-start#run-a-project": Run(SLURM),
    "quick-start#write-it-down": Run(LONG),
    "quick-start#when-it-fails": Run(SLURM, after="stoker delete broken"),
    "quick-start#run-it-on-a-cluster": Run(SLURM),
    "retries#retries": Run(LAPTOP),
    "secrets#secrets": Run(LAPTOP, before="WANDB_API_KEY=abcdef", typed=(("HF_TOKEN: ", "hf_example\n"),)),
    "server#backups": Run(LAPTOP, before=TRAINED),
    "server#restoring": Run(LAPTOP, before="export STOKER_HOME=$PWD/new-home"),
    "slurm#slurm": Run(SLURM),
    "storage#stored-keys": Run(
        STORE,
        typed=(
            ("Access key", KEY["AWS_ACCESS_KEY_ID"] + "\n"),
            ("Secret", KEY["AWS_SECRET_ACCESS_KEY"] + "\n"),
            ("Session token", "\n"),
        ),
    ),
    "storage#outputs": Run(STORE),
    "team#logging-in": Run(ALICE, typed=SIGN_IN, after=f"echo {PASSWORD} | stoker login $URL --password-stdin"),
    "team#tokens": Run(ALICE),
    "team#setting-it-up": CHANGES_THE_MACHINE,
    "team#setting-it-up 2": CHANGES_THE_MACHINE,
    "team#the-listener": Run(ALICE),
    "team#users": Run(ADMIN, before="stoker submit --as bob -n train -u none sleep 3600"),
    "terminals#terminals-and-tunnels": Run(
        LAPTOP,
        before=AT_A_TERMINAL,
        typed=(LEAVE_THE_SHELL, LEAVE_THE_SHELL, ("Ctrl-C ends this", "\x03")),
        after="stoker stop train",
    ),
    "trainer#the-trainer": Run(TRAINER, before=TAKE_THE_SMALL_NET),
    "trainer#testing-and-predicting": Run(TRAINER, before="cd examples/paddle_v1/fashion_mnist"),
    "trainer-benchmark#the-trainers-benchmark": MEASURES,
    "trainer-cluster#the-trainer-on-several-machines": Run(TRAINER),
    "trainer-cluster#by-hand": NotRun("its lines are for seven machines; tests/trainer starts them on four"),
    "trainer-gpus#the-trainer-on-gpus": NotRun("it needs a GPU; tests/trainer runs that path on PoCL"),
    "trainer-python#the-trainer-from-python": BUILDS,
}
