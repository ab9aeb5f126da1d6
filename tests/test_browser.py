"""The web console in Chromium, against the real server: each main flow, and every page's accessibility.

With STOKER_TEST_SCREENSHOTS=FOLDER, the tours of the pages also leave pictures of each in that folder.
"""

import io
import os
import re
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from harness import wait_until
from harness.browser import NARROW, WIDE, Bridge, Console, chromium, expect
from harness.devices import Nvml, card
from harness.notebook import JUPYTER
from harness.scene import QUEUES, set_scene
from harness.storage import BUCKET, KEY
from harness.team import PASSWORD

pytestmark = [pytest.mark.extended("browser"), pytest.mark.unsanitized, pytest.mark.xdist_group("browser")]

MARKUP = "<img src=x onerror=alert(1)>"
PICTURES = os.environ.get("STOKER_TEST_SCREENSHOTS")
# Between them, the first two have both themes, languages and widths.
LOOKS = [("light", "en", WIDE), ("dark", "zh-CN", NARROW)]
MORE_LOOKS = [("dark", "en", WIDE), ("light", "zh-CN", WIDE), ("light", "en", NARROW)]


@pytest.fixture(scope="session")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def open_console(browser, cleanups):
    """Opens an address, or else signs in to a personal server as `stoker open` does."""

    def open_at(target, **options):
        url = target if isinstance(target, str) else target.run("open", "--print").stdout.strip()
        console = cleanups.enter_context(closing(Console(browser, url, **options)))
        # The server may go before the tab does.
        console.tolerated.append("net::ERR_(CONNECTION|INCOMPLETE|EMPTY)")
        console.settle()
        return console

    return open_at


def tour(console, pages):
    """Checks each address, once it shows its text, in every look."""
    page = console.page
    found = []
    for theme, language, viewport in LOOKS + (MORE_LOOKS if PICTURES else []):
        page.set_viewport_size(WIDE)
        page.locator(".preferences select").first.select_option(language)
        page.emulate_media(color_scheme=theme)
        page.set_viewport_size(viewport)
        for address, text in pages.items():
            console.go(address)
            expect(page.locator("main")).to_contain_text(text)
            console.settle()
            found += [f"{address} ({theme}, {language}): {barrier}" for barrier in console.barriers()]
            if PICTURES:
                name = "-".join([*re.findall(r"\w+", address), theme, language, str(viewport["width"])])
                page.screenshot(path=Path(PICTURES, f"{name}.png"))
    assert not found, "\n".join(found)
    page.set_viewport_size(WIDE)
    page.locator(".preferences select").first.select_option("en")


def written(console):
    """The job file beside the form, with every scalar as text."""
    return yaml.load(console.field("Job file (YAML)").input_value(), yaml.BaseLoader)


def submit(console, button="Submit"):
    console.click(button)
    console.page.wait_for_url(re.compile(r"/jobs/\d+"))
    return int(re.search(r"/jobs/(\d+)", console.page.url)[1])


def test_a_newcomer_signs_in_runs_the_example_and_outlasts_a_restart(stoker, open_console):
    link = stoker.run("open", "--print").stdout.strip()
    console = open_console(link)
    page = console.page
    assert "ticket" not in page.url
    tour(console, {"/jobs": "stoker run python"})

    stranger = open_console(link)
    stranger.tolerated.append("status of 401")
    stranger.see("stoker open")
    assert stranger.barriers() == []

    page.get_by_role("link", name="Try an example").press("Enter")
    command = console.field("Command")
    command.fill(command.input_value().replace("seq 60", "seq 9999"))
    console.see("Ready to submit")
    job = submit(console)

    def steps():
        return [int(step) for step in re.findall(r"step=(\d+)", page.locator(".log-lines").inner_text())]

    wait_until(steps, "the first line")
    stoker.run("server", "stop")
    console.see("The server is offline")
    before = steps()[-1]
    stoker.run("server", "start")
    wait_until(lambda: steps()[-1] > before + 1, "the log to go on")
    expect(page.get_by_text("The server is offline")).to_be_hidden()
    shown = steps()
    assert shown == list(range(shown[0], shown[-1] + 1))

    console.click("Change")
    console.answer("Save", {"Time limit": "soon"})
    console.tolerated.append(f"status of 400 .*/jobs/{job}$")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("soon")
    assert console.barriers() == []
    console.answer("Save", {"Time limit": "3h"})
    wait_until(lambda: stoker.show(job)["timeout"] == 3 * 3600, "the new time limit")
    expect(console.find("button", "Change")).to_be_focused()

    page.get_by_label("Theme").select_option("dark")
    page.get_by_label("Language").select_option("zh-CN")
    page.reload()
    console.see("重新提交")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    page.get_by_role("button", name="退出登录").click()
    console.tolerated.append("status of 401")
    console.see("stoker open")


def test_the_list_is_live_and_searches_pages_and_acts_in_bulk(stoker, open_console):
    api = stoker.api
    gate = stoker.submit("-n", MARKUP, "--", "sleep", "7777")
    for number in range(55):
        assert api.request(
            "POST", "/jobs", {"spec": {"name": f"试验-{number}", "run": "true", "after": [str(gate)]}}
        )
    console = open_console(stoker)
    page, rows = console.page, console.rows("Jobs")
    expect(rows).to_have_count(50)
    console.click("Next page")
    expect(rows).to_have_count(6)
    expect(rows.last).to_contain_text(MARKUP)
    assert page.url.endswith("?page=2")

    page.keyboard.press("/")
    page.keyboard.type("试验-5")
    expect(rows).to_have_count(6)
    expect(rows.last).to_contain_text("试验-5")
    page.reload()
    console.field("Select 试验-54").click()
    console.field("Select 试验-52").click(modifiers=["Shift"])
    console.click("Stop")
    console.answer("Stop")
    console.click("Stopped 3")
    expect(rows).to_have_count(3)
    console.field("Select this page").check()
    console.click("Resubmit")
    console.answer("Resubmit")
    expect(console.find("link", "Waiting 6")).to_be_visible()
    page.go_back()
    expect(rows).to_have_count(9)

    console.go("/jobs?state=queued,stopped")
    expect(rows).to_have_count(50)
    console.field("Select this page").check()
    console.click("Select all 58")
    console.see("58 selected")
    console.click("Delete")
    console.answer("Delete")
    console.see("No job matches")
    assert [job["id"] for job in stoker.jobs()] == [gate]
    console.click("Clear the filters")
    stoker.submit("-n", "from-the-cli", "--", "sh", "-c", "echo ImportError: no timm >&2; exit 1")
    expect(console.row("Jobs", "from-the-cli")).to_contain_text("Failed")


def test_the_form_and_the_yaml_make_the_job_that_the_cli_makes(stoker, open_console):
    stoker.run("secret", "set", "hub", input="hf_0123456789")
    stoker.write(f"project/{'目录' * 30}/data.txt", "from the folder")
    stoker.write("project/go.sh", '#!/bin/sh\necho "$STOKER_ROLE $SEED $(cat ./*/data.txt) ${#TOKEN}"\n', 0o755)
    console = open_console(stoker)
    console.click("New job")
    editor = console.field("Job file (YAML)")

    console.field("Name").fill("训练: #1")
    console.field("Command").fill("set -e\n./go.sh")
    console.field("Memory").fill("100")
    expect(console.field("Memory")).to_have_accessible_description(re.compile("^'100' has no unit"))
    console.field("Memory").fill("100M")
    for group, name, value in (("Variables", "SEED", "007"), ("Secrets", "TOKEN", "hub")):
        console.find("group", group).get_by_label("Variable").fill(name)
        console.page.keyboard.press("Tab")
        console.page.keyboard.type(value)
    console.click("Add a role")
    console.find("group", "Role worker").get_by_label("Replicas").fill("2")
    spec = {
        "name": "训练: #1",
        "run": "set -e\n./go.sh",
        "resources": {"memory": "100M"},
        "env": {"SEED": "007"},
        "secrets": {"TOKEN": "hub"},
        "roles": {"main": {}, "worker": {"replicas": "2"}},
    }
    assert written(console) == spec

    text = editor.input_value()
    editor.fill(text + "timeout: [1h")
    console.see("The form waits until the YAML can be read")
    expect(console.field("Name")).to_be_disabled()
    editor.fill(text.replace("replicas: 2", "replicas: two") + "timeout: 1h\ngrace: 5s\n")
    replicas = console.find("group", "Role worker").get_by_label("Replicas")
    expect(replicas).to_have_attribute("aria-invalid", "true")
    expect(console.scope.get_by_role("alert")).to_contain_text(re.compile(r"Line \d+ · roles.worker.replicas"))
    expect(console.field("Time limit")).to_have_value("1h")
    assert console.barriers() == []
    replicas.fill("2")
    assert written(console) == spec | {"timeout": "1h", "grace": "5s"}

    console.field("Upload").check()
    console.click("Submit")
    console.see("Choose the folder or archive to upload")
    console.choose_files("Choose a folder", stoker.work / "project")
    console.see("project: 2 files")
    stoker.write("job.yaml", editor.input_value())
    job = submit(console)
    console.see("worker-1worker 007 from the folder 13")
    stoker.succeed(job)
    twin = stoker.submit("job.yaml", "-u", "project")
    stoker.succeed(twin)
    compared = stoker.json("diff", job, twin)
    assert ([setting["key"] for setting in compared["settings"]], compared["code"]["files"]) == (["package"], [])

    # A clone keeps its code, and what a field cannot hold survives the trip through the YAML.
    awkward = ["null", "", " a: b #c", "two\nlines\n\n", "\t\x85\u2028", "'\"\\", "{x}", "\udcff"]
    original = stoker.submit("-u", "project", "--", "sh", "-c", 'ls go.sh; printf "<%s>" "$@"', "-", *awkward)
    console.go(f"/jobs/{original}")
    console.click("Clone")
    expect(editor).to_have_value(re.compile("printf"))
    editor.fill(editor.input_value() + "priority: 3\n")
    clone = submit(console)
    assert stoker.succeed(clone) == stoker.succeed(original)
    assert stoker.show(clone)["priority"] == 3


@pytest.mark.extended("seaweedfs")
def test_code_comes_from_an_archive_or_from_storage_with_a_key(stoker, store, open_console):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        tar.add(stoker.write("hello.txt", "from the archive"), "hello.txt")
    store.put(f"{stoker.root.name}/code.tar.gz", archive.getvalue())
    stoker.configure(storage={"endpoint": store.endpoint})
    console = open_console(stoker)

    console.go("/secrets")
    console.click("Add a storage key")
    console.answer(
        "Save", {"Name": "lab", "Access key": KEY["AWS_ACCESS_KEY_ID"], "Secret key": KEY["AWS_SECRET_ACCESS_KEY"]}
    )
    expect(console.rows("Storage keys")).to_have_count(1)
    console.click("Add a secret")
    console.answer("Save", {"Name": "HF_TOKEN", "Value": "hf_0123456789"})
    console.click("Delete HF_TOKEN")
    console.answer("Delete")
    console.see("No secrets")

    console.go("/submit")
    console.field("Command").fill("cat hello.txt")
    console.field("Storage URL").check()
    console.field("Address").fill(f"s3://{BUCKET}/{stoker.root.name}/code.tar.gz")
    console.field("Storage key").select_option("lab")
    assert written(console)["package"].startswith(f"s3://lab@{BUCKET}/")
    assert stoker.succeed(submit(console)) == "from the archive"

    console.go("/submit")
    console.field("Command").fill("cat hello.txt")
    console.field("Upload").check()
    console.choose_files("Choose an archive", stoker.write("code.tar.gz", archive.getvalue()))
    console.see("code.tar.gz: 1 file")
    assert stoker.succeed(submit(console)) == "from the archive"


def test_a_log_is_read_in_parts_and_shown_as_a_terminal_would(stoker, open_console):
    script = rf"""await() {{ until [ -e "$1" ]; do sleep 0.05; done; }}
        seq -f 'line %.0f of many' 300000
        printf '\033[31mred\033[0m \033[38;5;28mgreen\033[m \033]0;title\a{MARKUP} \377 中文\n'
        printf '\router 1/2\n\rinner 1/9\033[A\n\rinner 9/9\033[A\router 2/2\n\n'
        await bars; for part in 10 20 30; do printf '\r%s%%|###|' $part >&2; done; echo beside
        await full; printf '\r100%%|###|\n' >&2; await end; echo farewell"""
    job = stoker.submit("--", "bash", "-c", script)
    wait_until(lambda: "outer 2/2" in stoker.logs(job, "-n", 3).stdout, "the nested bars")
    stoker.write("bars")
    console = open_console(stoker)
    page, lines = console.page, console.page.locator(".log-line")
    sizes = []
    page.on("request", lambda request: sizes.extend(map(int, re.findall(r"/log\?.*size=(\d+)", request.url))))

    console.go(f"/jobs/{job}/logs")
    console.see("beside")
    console.see("30%")
    shown = lines.all_inner_texts()
    assert len(shown) < 120
    assert shown[-5:-2] == [f"red green {MARKUP} \ufffd 中文", "outer 2/2", "inner 9/9"]
    assert sorted(shown[-2:]) == ["30%|###|", "beside"]
    expect(lines.get_by_text("green", exact=True)).to_have_css("color", "rgb(0, 135, 0)")
    stoker.write("full")
    expect(lines.filter(has_text="|###|")).to_have_text(["100%|###|"])

    console.field("Search the log").fill("LINE 123456 ")
    page.keyboard.press("Enter")
    expect(page.locator(".chosen")).to_have_text("line 123456 of many")
    expect(page.locator(".chosen mark")).to_be_in_viewport()
    page.reload()
    expect(page.locator(".chosen mark")).to_be_in_viewport()
    console.click("Next match")
    console.see("Went round the end")

    # Scrolling crosses from one stretch into the next without a jump.
    console.find("group", "Log").hover()
    for turn in range(1, 6):
        # Within 300 lines of the top more are on their way, and the browser drops a turn that meets them.
        wait_until(
            lambda: console.find("group", "Log").evaluate("log => log.scrollTop >= 20 * 300"), "earlier lines"
        )
        page.mouse.wheel(0, -20 * 250)
        expect(lines.get_by_text(f"line {123456 - 250 * turn} of many")).to_be_in_viewport()
    stoker.write("end")
    stoker.succeed(job)
    console.find("group", "Log").press("Home")
    expect(lines.first).to_have_text("line 1 of many")
    console.click("Follow")
    expect(lines.last).to_have_text("farewell")
    assert 0 < sum(sizes) < 1_000_000

    console.field("Stream").select_option("stderr")
    expect(lines).to_have_text(["100%|###|"])
    assert console.download("Download")[1] == b"\r10%|###|\r20%|###|\r30%|###|\r100%|###|\n"


def test_a_days_work_is_explained_ranked_compared_and_accessible(stoker, open_console):
    stoker.env |= Nvml(stoker.root, *[card()] * 8).variables
    stoker.write("gdata/imagenet/labels.txt", "tench")
    public = {"pytorch": {"image": "pytorch/pytorch:2.5.1", "description": "PyTorch with CUDA 12.4"}}
    stoker.configure(queues=QUEUES, local={"gdata": str(stoker.work / "gdata")}, images={"public": public})
    jobs = set_scene(stoker)
    stoker.run("secret", "set", "HF_TOKEN", input="hf_0123456789")
    stoker.run("files", "put", "code")
    console = open_console(stoker)
    page = console.page

    console.click("llama-finetune")
    why = stoker.json("why", jobs.failed)
    diagnosis = console.scope.locator("section").first
    for text in ("Why it failed · Out of GPU memory", why["finding"], why["evidence"][-1], why["advice"][:20]):
        expect(diagnosis).to_contain_text(text)
    console.rows("Attempts").first.get_by_role("link", name="Logs").click()
    expect(console.field("Attempt")).to_have_value("1")
    console.see("RuntimeError: CUDA out of memory")
    console.click("Outputs")
    assert console.download("Download model.pt") == ("model.pt", b"weights" * 30_000)
    with tarfile.open(fileobj=io.BytesIO(console.download("Download all")[1])) as archive:
        assert any(name.endswith("output/model.pt") for name in archive.getnames())

    console.go(f"/jobs/{jobs.sweep}")
    trials = [trial["name"] for trial in stoker.json("trials", jobs.sweep)]
    expect(console.rows("Trials").get_by_role("link")).to_have_text(trials)
    expect(page.locator(".chart").first.locator(".legend li")).to_have_count(6)
    for name in (trials[0], trials[-1]):
        console.field(f"Select {name}").check()
    console.click("Compare")
    expect(console.row("Settings that differ", "1e-4").first).to_contain_text("0.01")

    comparison = f"/compare?jobs={jobs.baseline},{jobs.wider}"
    console.go(comparison)
    expect(console.rows("Comparison").get_by_role("link")).to_have_text(["resnet50-wider", "resnet50-baseline"])
    expect(console.rows("Settings that differ").locator("td:first-child")).to_have_text(
        ["run", "env.SEED", "timeout"]
    )
    expect(page.locator(".patch .added")).to_contain_text("Wide ResNet-50")
    console.field("Log scale").check()
    console.find("img", "Chart of loss").hover()
    console.see(re.compile(r"Step \d+"))

    console.go(f"/jobs/{jobs.gang}/curves")
    assert b",loss,120," in console.download("Download CSV")[1]
    console.go("/clouds")
    expect(console.rows("Nodes").get_by_role("link", name=f"owner #{jobs.gang}")).to_have_count(4)
    expect(console.rows("Nodes").get_by_text("Free", exact=True)).to_have_count(4)
    console.click("four: 4 GPU · 2 CPU · 1G")
    expect(console.field("Preset")).to_have_value("four")

    console.go(f"/jobs/{jobs.gang}")
    console.row("Tasks", "worker-0").get_by_role("link", name="Terminal").click()
    console.see("Connected")
    page.keyboard.type("printf '\\033[38;2;200;0;0m%s\\n' \"I am $STOKER_ROLE\"; stty size\n")
    expect(page.locator(".xterm-rows").get_by_text("I am worker")).to_have_css("color", "rgb(200, 0, 0)")
    expect(page.locator(".xterm-rows")).to_contain_text(re.compile(r"\d\d 1\d\d"))
    page.keyboard.type("exit 3\n")
    console.see("The shell exited with 3")

    tour(
        console,
        {
            "/jobs?state=": "vit-large",
            f"/jobs/{jobs.failed}": why["advice"][:20],
            f"/jobs/{jobs.waiting}": "quota",
            f"/jobs/{jobs.gang}": "worker-0",
            f"/jobs/{jobs.gang}/logs": "Epoch 13",
            f"/jobs/{jobs.gang}/curves": "accuracy",
            f"/jobs/{jobs.gang}/events": "worker-0",
            f"/jobs/{jobs.gang}/outputs": "model.pt",
            f"/jobs/{jobs.gang}/terminal": "Shift+Esc",
            f"/jobs/{jobs.sweep}": "accuracy",
            comparison: "Wide ResNet-50",
            f"/submit?clone={jobs.gang}": "dgx",
            "/clouds": "A100",
            "/frameworks": "pool",
            "/usage": "owner",
            "/files": "code",
            "/datasets": "imagenet",
            "/images": "pytorch",
            "/secrets": "HF_TOKEN",
        },
    )


@pytest.mark.extended("jupyter")
def test_a_notebook_and_a_framework_are_launched_opened_and_stopped(stoker, open_console):
    console = open_console(stoker)
    console.go("/submit?start=notebook")
    console.field("Job file (YAML)").fill(f"notebook: true\nenv: {{PYTHONUSERBASE: {JUPYTER}/base}}\n")
    submit(console, "Launch")
    # JupyterLab's own scripts would take seconds, and are not what is tested.
    console.context.route("**/static/**", lambda route: route.abort())
    with console.context.expect_page() as opened:
        console.click("Open JupyterLab")
        offered = console.page.get_by_role("dialog").get_by_role("link", name="Open")
        wait_until(lambda: offered.is_visible() or len(console.context.pages) > 1, "the link")
        if offered.is_visible():
            offered.click()
    expect(opened.value).to_have_title("JupyterLab")
    assert not opened.value.url.startswith(f"{console.origin}/")
    opened.value.close()

    console.go("/frameworks")
    console.click("Launch a framework")
    console.field("Name").fill("pool")
    console.field("Replicas").fill("1")
    framework = submit(console, "Launch")
    console.go("/frameworks")
    expect(console.row("Frameworks", "pool")).to_contain_text("Up")
    console.click("Send a job")
    console.field("Command").fill("echo inside")
    job = submit(console)
    assert (stoker.succeed(job), stoker.show(job)["framework"]) == ("inside\n", framework)
    console.go("/frameworks")
    console.click("Stop")
    console.answer("Stop")
    expect(console.row("Frameworks", "pool")).to_contain_text("Stopped")
    console.click("Its jobs")
    expect(console.rows("Jobs")).to_have_count(1)


def sign_in(console, user, password=PASSWORD):
    console.field("User name").fill(user)
    console.field("Password").fill(password)
    console.page.keyboard.press("Enter")


@pytest.mark.extended("lab")
def test_a_teams_users_sign_in_keep_files_and_images_and_are_administered(team_on, open_console, cleanups):
    team = team_on(
        "rootless",
        files=lambda team: {"sftp": f"{team.address}:2222"},
        images=lambda team: {"registry": f"http://plain.test:5000/{team.folder.name}"},
        scheduling={"user_quota": {"jobs": 10}},
    )
    team.lab.up("more-registries")
    team.admin.run("user", "promote", "alice")
    cleanups.enter_context(closing(Bridge(team)))
    bob = open_console(f"{team.url}/files")
    bob.tolerated += ["status of 401", "status of 403 .*/users$"]
    sign_in(bob, "bob", "a wrong password")
    expect(bob.scope.get_by_role("alert")).to_be_visible()
    assert bob.barriers() == []
    if PICTURES:
        bob.page.screenshot(path=Path(PICTURES, "sign-in.png"))
    sign_in(bob, "bob")

    name, content = "数据 #1 & 50%.bin", os.urandom(2_000_000)
    bob.click("New folder")
    bob.answer("Create", {"Name": MARKUP})
    bob.click(MARKUP)
    bob.see("This folder is empty")
    bob.choose_files("Upload files", team.bob.write(name, content))
    assert bob.download(f"Download {name}") == (name, content)
    bob.click(f"Rename {name}")
    bob.answer("Rename", {"Name": "/userhome/data.bin"})
    bob.see("This folder is empty")
    bob.click("userhome")
    bob.click(f"Delete {MARKUP}")
    bob.answer("Delete")
    expect(bob.rows("Files")).to_have_text([re.compile("data.bin")])
    assert (team.root_of("bob") / "userhome/data.bin").read_bytes() == content

    bob.go("/submit")
    bob.field("Image").fill(team.bob.image())
    bob.field("Command").fill("echo saved >/note; echo ready; sleep 7777")
    job = submit(bob)
    bob.see("ready")
    bob.click("Commit image")
    bob.answer("Commit image", {"Image name": "mine"})
    bob.click("See the images")
    bob.click("Use in a job")
    bob.field("Command").fill("cat /note")
    assert team.bob.succeed(submit(bob)) == "saved\n"
    bob.go("/images")
    bob.click("Delete mine")
    bob.answer("Delete")
    bob.see("You have saved no images")

    bob.go("/account")
    bob.click("Create a token")
    bob.answer("Create a token", {"Name": "nightly"})
    token = {"STOKER_URL": team.url, "STOKER_TOKEN": bob.page.locator("dialog code").inner_text()}
    token["STOKER_CA_FILE"] = str(team.certificate)
    assert team.alice.json("whoami", env=token)["user"]["name"] == "bob"
    bob.page.keyboard.press("Escape")
    bob.row("Tokens and logins", "nightly").get_by_role("button", name="Revoke").click()
    bob.answer("Revoke")
    expect(bob.row("Tokens and logins", "nightly")).to_have_count(0)
    team.alice.fail("whoami", env=token)
    bob.click("Set the file password")
    bob.answer("Save", {"New password": "for my files", "New password again": "for my flies"})
    bob.see("The two passwords differ")
    bob.answer("Save", {"New password again": "for my files"})
    bob.see("The password is saved")
    assert team.bob.api.get("/files/access")["has_password"]
    expect(bob.page.get_by_role("link", name="Users and quotas")).to_have_count(0)

    alice = open_console(f"{team.url}/users")
    sign_in(alice, "alice")
    alice.click("Edit bob")
    alice.answer("Save", {"Disk quota": "5G"})
    expect(alice.row("Users and quotas", "bob")).to_contain_text(re.compile("1 / 10.*/ 5 GiB"))
    alice.click("Act for")
    alice.see("You are acting for bob")
    expect(alice.rows("Jobs")).to_have_count(2)
    alice.click("Back to your own account")
    alice.click("Add a user")
    alice.answer("Add a user", {"User name": "lab", "Password": PASSWORD})
    expect(alice.rows("Users and quotas")).to_have_count(4)
    alice.go("/clouds")
    alice.click("Drain")
    alice.answer("Drain", {"Reason": "a new fan"})
    expect(alice.rows("Nodes")).to_contain_text("alice · a new fan")
    tour(alice, {"/users": "5 GiB", "/audit": "/drain", "/account": "sftp://alice@"})

    alice.go("/users")
    alice.click("Edit bob")
    alice.answer("Save", {"Disabled": True})
    bob.see("Sign in to Stoker")
    wait_until(lambda: team.admin.json("show", job, "--as", "bob")["state"] != "running", "bob's job to stop")
