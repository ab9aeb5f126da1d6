"""Sweeps: their trials, their ranking, and early stopping."""

import json
import re
import sys

import pytest

from harness import REPOSITORY, wait_until
from harness.lab import targets
from harness.scripts import until_file

FREE = {"resources": {"cpu": 0}}


def trials(stoker, sweep):
    return stoker.json("trials", sweep)


def parameters(stoker, sweep):
    """By the trials' numbers."""
    return [trial["trial"]["parameters"] for trial in sorted(trials(stoker, sweep), key=lambda trial: trial["id"])]


def states(stoker, sweep):
    return sorted(trial["state"] for trial in trials(stoker, sweep))


def test_a_grid_passes_its_values_as_typed(stoker):
    show = "import json, os, sys; print(json.dumps([*sys.argv[1:], os.environ['lr'], os.environ['TAG']]))"
    stoker.write(
        "job.yaml",
        f"""name: grid
run: [{sys.executable}, -c, "{show}", "--lr={{lr}}", "{{text}}", "{{other}}"]
env: {{TAG: "run-{{lr}}"}}
sweep:
  parameters:
    lr: [1e-3, 0.10, 007]
    text: [no, "it's {{lr}} $(id) 训练", ""]
""",
    )
    sweep = stoker.submit("job.yaml")
    assert stoker.wait(sweep)["message"] == "9 of 9 trials succeeded"
    assert [json.loads(stoker.logs(f"grid-{number}").stdout) for number in range(1, 10)] == [
        [f"--lr={lr}", text, "{other}", lr, f"run-{lr}"]
        for lr in ("1e-3", "0.10", "007")
        for text in ("no", "it's {lr} $(id) 训练", "")
    ]
    assert [job["id"] for job in stoker.jobs()] == [sweep]
    again = int(stoker.run("resubmit", "grid-4").stdout)
    assert stoker.succeed(again) == stoker.logs("grid-4").stdout


def test_trials_are_ranked_and_the_best_one_s_outputs_go_to_the_next_job(stoker):
    script = 'echo loss=100; echo "loss=$x"; echo "$x" >$STOKER_OUTPUT/x'
    result = stoker.run("run", "--sweep", "x=3,nan,1.5,2", "--minimize", "loss", script)
    assert re.match(r"\s*RANK +ID +STATE +loss +x +TIME +NOTE\n1 +4 +succeeded +1.5 +1.5 ", result.stdout)
    assert "the best is job 4 (x=1.5) with loss 1.5" in result.stderr
    assert "the best is job 4" in stoker.run("wait", 1).stdout
    assert [trial["trial"]["score"] for trial in trials(stoker, 1)] == [1.5, 2, 3, None]
    assert stoker.succeed(stoker.submit("--after", 1, "cat $STOKER_INPUT/x")) == "1.5\n"
    highest = stoker.submit("--sweep", "x=1..3", "--maximize", "loss", script)
    assert stoker.show(stoker.wait(highest)["sweep"]["best"])["trial"]["parameters"] == {"x": "3"}
    misnamed = stoker.submit("--sweep", "x=1", "--maximize", "accuracy", script)
    assert "none gave a number for accuracy" in stoker.wait(misnamed)["message"]


def test_random_trials_are_within_bounds_and_the_same_for_one_seed(stoker):
    space = {
        "lr": {"min": "1e-5", "max": "1e-1", "scale": "log"},
        "layers": {"min": 2, "max": 4},
        "act": ["a", "b"],
    }

    def draw(**keys):
        sweep = stoker.submit_spec(run=["true"], **FREE, sweep={"parameters": space, "trials": 30} | keys)
        stoker.succeed(sweep)
        return parameters(stoker, sweep)

    drawn = draw()
    assert drawn == draw() != draw(seed=1)
    rates = sorted(float(values["lr"]) for values in drawn)
    assert 1e-5 <= rates[0] < 1e-4 < rates[15] < 1e-2 < rates[-1] <= 1e-1
    assert {(values["layers"], values["act"]) for values in drawn} == {(n, act) for n in "234" for act in "ab"}
    few = draw(parameters={"i": {"min": 1, "max": 21}})
    assert sorted(int(values["i"]) for values in few) == list(range(1, 22)) != [int(values["i"]) for values in few]


def test_the_most_parameters_each_have_a_column(stoker):
    names = [f"p{index}" for index in range(64)]
    sweep = stoker.submit_spec(run="true", sweep={"parameters": {name: [7] for name in names}})
    stoker.succeed(sweep)
    header, row = (line.split() for line in stoker.run("trials", sweep).stdout.splitlines()[-2:])
    assert (header[2:66], row[2:66]) == (names, ["7"] * 64)


def test_trials_are_made_as_there_is_room_and_go_with_their_sweep(stoker):
    script = 'echo "$i" >$STOKER_OUTPUT/i; until [ -e "go-$i" ]; do sleep 0.05; done'
    sweep = stoker.submit("-c", "0", "--sweep", "i=1..10000", "--parallel", "3", script)
    wait_until(lambda: states(stoker, sweep) == ["running"] * 3)
    stoker.write("go-2")
    wait_until(lambda: states(stoker, sweep) == ["running"] * 3 + ["succeeded"])
    assert stoker.show(sweep)["sweep"]["made"] == 4
    assert "is a sweep" in stoker.fail("get", sweep)
    assert "runs nothing itself" in stoker.fail("exec", sweep, "--", "true")
    stoker.run("stop", sweep)
    assert stoker.wait(sweep)["cause"] == "user"
    assert states(stoker, sweep) == ["stopped"] * 3 + ["succeeded"]

    running = stoker.submit("-c", "0", "--sweep", "i=5..10000", "--parallel", "40", "sleep 100")
    wait_until(lambda: stoker.show(running)["sweep"]["made"] == 40)
    stoker.run("delete", sweep, running, "--outputs")
    assert "no job 3" in stoker.fail("show", 3)
    assert not list(stoker.home.glob("jobs/*"))


def test_a_sweep_leaves_room_for_other_jobs(stoker):
    stoker.configure(local={"cpus": 1})
    sweep = stoker.submit("--sweep", "i=1..1000", f"{until_file('go')}; [ ! -e other-ran ] || exec sleep 100")
    wait_until(lambda: states(stoker, sweep) == ["queued", "queued", "running"])
    other = stoker.submit("touch other-ran")
    stoker.write("go")
    stoker.succeed(other)
    assert stoker.show(sweep)["sweep"]["succeeded"] <= 3


def test_a_stopped_sweep_makes_way_at_once(stoker):
    stoker.configure(local={"cpus": 2})
    stoker.submit("sleep 1000")
    sweep = stoker.submit("-c", "2", "--sweep", "i=1..9", "true")
    wait_until(lambda: states(stoker, sweep) == ["queued"] * 2)
    behind = stoker.submit("true")
    assert stoker.show(behind)["state"] == "queued"
    stoker.run("stop", sweep)
    stoker.succeed(behind)


@pytest.mark.parametrize("target", targets("ssh", sanitized=()))
def test_a_sweep_says_that_its_cloud_has_left_the_configuration(stoker_on, target):
    stoker = stoker_on(target)
    first = stoker.submit("--cloud", "local", until_file("go"))
    sweep = stoker.submit(*stoker.flags, "-u", "none", "--after", first, "--sweep", "i=1..9", "true")
    del stoker.config["clouds"]
    stoker.configure()
    stoker.run("server", "restart")
    stoker.write("go")
    wait_until(lambda: stoker.show(sweep)["message"] == "far is no longer in the configuration")
    stoker.run("delete", sweep)


def test_each_trial_runs_once_though_the_server_is_killed(stoker):
    script = 'echo "$i" >>ran; echo "loss=$i"; sleep 0.0$((i % 5))'
    sweep = stoker.submit("-c", "0", "--sweep", "i=1..60", "--parallel", "4", "--maximize", "loss", script)
    for count in (5, 15, 25, 35):
        wait_until(lambda count=count: stoker.show(sweep)["sweep"]["succeeded"] >= count)
        stoker.kill_server()
    assert re.match(r"60 of 60 trials succeeded; the best is job \d+ \(i=60\)", stoker.wait(sweep)["message"])
    assert sorted(map(int, (stoker.work / "ran").read_text().split())) == list(range(1, 61))


def test_failed_trials_fail_the_sweep_unless_they_are_tolerated(stoker):
    one_fails = {"run": '[ "$i" != 2 ] || exit 7', **FREE}
    space = {"parameters": {"i": [1, 2, 3]}}
    strict = stoker.wait(stoker.submit_spec(**one_fails, sweep=space))
    assert (strict["state"], strict["cause"], strict["exit_code"]) == ("failed", "exit", 7)
    assert strict["message"] == "2 of 3 trials succeeded, 1 failed; the first to fail was job 3"
    stoker.succeed(stoker.submit_spec(**one_fails, sweep=space | {"tolerate": 1}))
    broken = stoker.submit("--sweep", "i=1..5000", "--parallel", "2", "--", sys.executable, "-c", "import absent")
    ended = stoker.wait(broken)
    assert (ended["category"], ended["sweep"]["made"] < 15) == ("import", True)
    assert "absent" in stoker.run("why", broken).stdout


def test_trials_that_fall_behind_are_stopped_early(stoker):
    """The losses cross: at step 1 the lowest `i` leads, and from step 2 on the highest."""
    script = f"""echo "step=1 loss=$i"; {until_file("second")}; echo "step=2 loss=-$i"; {until_file("end")}"""
    space = {"parameters": {"i": {"min": 1, "max": 8}}, "minimize": "loss"}
    sweep = stoker.submit_spec(run=script, **FREE, sweep=space | {"halving": {"first_step": 1, "factor": 2}})

    def count_marks(number):
        return [event["type"] for event in stoker.json("events", sweep + number)].count("marked")

    def halve(numbers, rung, laggards):
        """Returns who is left. Those that come early are judged among few, so more than the laggards may go."""
        wait_until(lambda: all(count_marks(number) == rung for number in numbers))
        wait_until(lambda: all(stoker.show(sweep + number)["state"] == "stopped" for number in laggards))
        return [number for number in numbers if stoker.show(sweep + number)["state"] == "running"]

    wait_until(lambda: stoker.show(sweep)["sweep"]["made"] == 8)
    left = halve(range(1, 9), 1, laggards=[5, 6, 7, 8])
    assert 1 in left
    stoker.kill_server()
    stoker.write("second")
    assert left[-1] in halve(left, 2, laggards=left[: len(left) // 2])
    stoker.write("end")
    assert stoker.wait(sweep)["state"] == "succeeded"
    assert trials(stoker, sweep)[0]["trial"]["number"] == left[-1]
    assert re.match(
        r"stopped early: at step 1, \d of \d trials had a better loss", stoker.show(sweep + 8)["message"]
    )


def test_a_sweep_runs_in_a_framework_and_ends_with_it(stoker):
    framework = stoker.launch("--type", "mpi", "--wait", "-c", "1", "--setup", "export FROM=framework")
    stoker.succeed(stoker.submit("-f", framework, "-n", "quick", "--sweep", "i=1..4", "echo $FROM $i"))
    assert stoker.logs("quick-4").stdout == "framework 4\n"
    sweep = stoker.submit("-f", framework, "--sweep", "i=1..100", "sleep 100")
    wait_until(lambda: "running" in states(stoker, sweep))
    stoker.run("framework", "stop", framework)
    assert stoker.wait(sweep)["cause"] == "framework-ended"
    assert set(states(stoker, sweep)) == {"stopped"}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("{parallel: 2}", "it has no `parameters`"),
        ("{parameters: {lr: 0.1}}", "job.yaml:2: sweep.parameters.lr: expected a list"),
        ("{parameters: {lr: []}}", "has no value"),
        ("{parameters: {learning-rate: [1]}}", "it becomes a variable"),
        ("{parameters: {lr: {min: 0.1, max: 1}}}", "makes no grid"),
        ("{parameters: {lr: {min: 0, max: 1, scale: log}}, trials: 2}", "above 0"),
        ("{parameters: {lr: {min: 2, max: 1}}}", "swap them"),
        ("{parameters: {lr: {min: nan, max: 1}}}", "two numbers"),
        ("{parameters: {a: {min: 1, max: 1000}, b: {min: 1, max: 1000}}}", "limit of 100000 trials"),
        ("{parameters: {a: [1]}, halving: {first_step: 1}}", "name it in `minimize`"),
        ("{parameters: {a: [1]}, minimize: x, maximize: y}", "one objective"),
        ("{parameters: {rate: [1]}}", 'write "$rate" there'),
    ],
)
def test_mistakes_are_refused(stoker, keys, words):
    stoker.write("job.yaml", f"run: echo {{rate}}\nsweep: {keys}\n")
    assert words in stoker.fail("submit", "job.yaml", status=None)


def test_a_placeholder_that_would_stay_is_refused(stoker):
    submit = ["submit", "--sweep", "lr=1,2"]
    assert 'write "$lr" there' in stoker.fail(*submit, "--setup", "echo {lr}", "true", status=None)
    assert "{lr} is not filled in within `name`" in stoker.fail(*submit, "-n", "run-{lr}", "true", status=None)


def test_a_dry_run_shows_the_first_trial(stoker):
    answer = json.loads(
        stoker.run(
            "submit", "--json", "--dry-run", "--sweep", "lr=0.1,0.2", "--sweep", "n=1..3", "echo", "{lr}"
        ).stdout
    )
    assert (answer["trials"], answer["plan"]["command"]) == (6, ["echo", "0.1"])


@pytest.mark.parametrize("target", targets("slurm-login", sanitized=()))
def test_the_example_on_a_cluster(stoker_on, target):
    stoker = stoker_on(target)
    for path in (REPOSITORY / "examples/sweep").iterdir():
        stoker.write(path.name, path.read_bytes())
    sweep = stoker.submit("stoker.yaml", *stoker.flags, "--trials", "4", "--parallel", "4")
    use = stoker.submit("--cloud", "local", "--after", sweep, "cat $STOKER_INPUT/model.json")
    assert json.loads(stoker.succeed(use))["slope"] > 0
    assert trials(stoker, sweep)[0]["id"] == stoker.show(sweep)["sweep"]["best"]
