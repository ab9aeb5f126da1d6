"""What the other tests assume of the lab."""

import pytest

pytestmark = [pytest.mark.extended("lab"), pytest.mark.unsanitized]


def test_ssh_hosts_share_no_files_and_have_no_route_out(lab):
    lab.up("laptop", "ssh")
    written = [lab.run("box1", "mktemp", "-p", place).strip() for place in ("/home/lab", "/tmp")]
    written.append(lab.run("laptop", "mktemp", "-p", lab.disk("laptop")).strip())
    assert lab.run("laptop", "ssh", "box2", "ls", *written, status=2) == ""
    assert lab.run("box2", "ip", "route", "show", "default") == ""


def test_a_cut_link_passes_nothing_until_it_is_restored(stoker_on):
    stoker = stoker_on("ssh", own_laptop=True)
    with stoker.link_cut():
        stoker.lab.run(stoker.host, "ssh", "-o", "ConnectTimeout=1", "box1", "true", status=255)
    assert stoker.lab.run(stoker.host, "ssh", "box1", "hostname") == "box1\n"
