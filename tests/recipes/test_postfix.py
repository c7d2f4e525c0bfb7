"""The recipe for Postfix: a private instance on loopback, which can only deliver to a maildir."""

import os
import smtplib
import socket
import subprocess
from pathlib import Path
from shutil import chown, copytree

import pytest
from maildirs import contents, files
from programs import missing, require
from sites import verdicts, wait_until
from support import HAM, SPAM

SCRIPT = "/usr/local/bin/spamnb-postfix"
MAIN = """\
compatibility_level = 3.6
myhostname = mx.example.com
inet_protocols = ipv4
inet_interfaces = 127.0.0.1
mynetworks = 127.0.0.1
mydestination =
alias_maps =
default_transport = error
relay_transport = error
smtpd_peername_lookup = no
mail_owner = daemon
setgid_group = mail
queue_directory = {base}/queue
data_directory = {base}/data
daemon_directory = {base}/usr/lib/postfix/sbin
command_directory = {base}/usr/sbin
meta_directory = {base}
shlib_directory = no
maillog_file = {base}/log
maillog_file_prefixes = {base}
import_environment = MAIL_CONFIG LD_LIBRARY_PATH POSTLOG_SERVICE POSTLOG_HOSTNAME
export_environment = MAIL_CONFIG LD_LIBRARY_PATH
virtual_mailbox_domains = example.com
virtual_mailbox_base = {home}
virtual_mailbox_maps = static:Maildir/
virtual_uid_maps = static:{account.pw_uid}
virtual_gid_maps = static:{account.pw_gid}
"""
SERVICES = """\
pickup   unix       n - n 1 1 pickup
cleanup  unix       n - n - 0 cleanup
qmgr     unix       n - n 1 1 qmgr
rewrite  unix       - - n - - trivial-rewrite
bounce   unix       - - n - 0 bounce
defer    unix       - - n - 0 bounce
trace    unix       - - n - 0 bounce
flush    unix       n - n - 0 flush
proxymap unix       - - n - - proxymap
error    unix       - - n - - error
retry    unix       - - n - - error
virtual  unix       - n n - - virtual
anvil    unix       - - n - 1 anvil
postlog  unix-dgram n - n - 1 postlogd
"""
QUEUES = "active bounce corrupt defer deferred flush hold incoming maildrop private public trace"


def install_script(site, sendmail):
    text = site.snippet(SCRIPT)
    assert "/usr/sbin/sendmail" in text
    return site.write(SCRIPT, text.replace("/usr/sbin/sendmail", str(sendmail)))


@pytest.mark.parametrize("broken", ["spamnb", "sendmail"])
def test_the_script_defers_on_any_failure(site, broken):
    sendmail = site.write("/usr/local/bin/sendmail", "#!/bin/sh\ncat > sent\n")
    site.write(f"/usr/local/bin/{broken}", "#!/bin/sh\nhead -c 100\nexit 1\n")
    site.run(install_script(site, sendmail), "--", "b@example.com", stdin=SPAM, code=75)
    assert not (site.home / "sent").exists()


@pytest.fixture
def postfix(site, open_directory):
    """Gives a function that sends a message, and waits for a line of the log."""
    if os.geteuid() != 0:
        pytest.skip("Postfix needs root")
    if not os.environ.get("SPAMNB_POSTFIX"):
        missing("Postfix's package, unpacked in $SPAMNB_POSTFIX")
    package, base = Path(os.environ["SPAMNB_POSTFIX"]), open_directory
    require(package / "usr/lib/postfix/sbin/master")
    for part in "usr/sbin", "usr/lib/postfix":
        copytree(package / part, base / part)
    for name in ["data", "queue/pid", *(f"queue/{queue}" for queue in QUEUES.split())]:
        (base / name).mkdir(parents=True)
        chown(base / name, "daemon")
    (base / "queue/maildrop").chmod(0o733)  # this copy of postdrop is not set-gid
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    recipe = site.snippet("/etc/postfix/master.cf").replace("=spamnb ", f"={site.account.pw_name} ")
    recipe = recipe.replace("\nsmtp ", f"\n127.0.0.1:{port} ").replace(" y ", " n ")  # no chroot
    (base / "master.cf").write_text(SERVICES + recipe)
    (base / "main.cf").write_text(MAIN.format(base=base, home=site.home, account=site.account))
    for name in "master.cf", "main.cf":
        os.utime(base / name, (0, 0))  # Postfix waits for a fresh file to settle
    install_script(site, base / "usr/sbin/sendmail")
    site.hand_over()
    log = base / "log"
    log.touch()

    def send(raw, sender, until):
        start = len(log.read_text())
        with smtplib.SMTP("127.0.0.1", port, "a.example", timeout=60) as client:
            client.sendmail(sender, "b@example.com", raw.replace(b"\n", b"\r\n"))
        wait_until(lambda: until in log.read_text()[start:])

    environment = {"MAIL_CONFIG": base, "LD_LIBRARY_PATH": base / "usr/lib/postfix"}
    with subprocess.Popen(base / "usr/lib/postfix/sbin/master", env=environment) as master:
        try:
            wait_until(lambda: master.poll() is not None or "daemon started" in log.read_text())
            yield send
        finally:
            master.terminate()  # it stops its own children
            print(log.read_text())


def test_mail_is_judged_or_passed_on_or_deferred(site, postfix):
    ending = b".\nFrom here on\n"
    for raw, sender, label in (SPAM, "a@a.example", "spam"), (HAM, "", "ham"), (SPAM, "", None):
        if label is None:
            site.break_database()
        postfix(raw + ending, sender, "(delivered to maildir)")
        assert verdicts(site.inbox) == [label]
        (delivered,) = contents(site.inbox)
        assert delivered.startswith(f"Return-Path: <{sender}>".encode())
        assert delivered.endswith(raw[raw.index(b"\nFrom: ") :] + ending)
        files(site.inbox)[0].unlink()
    site.spamnb.unlink()
    postfix(HAM, "a@a.example", "status=deferred")
