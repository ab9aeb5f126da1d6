"""FTP and SFTP clients for a user's home: lftp, OpenSSH's sftp, and Python's for sessions that stay open."""

import ftplib
import ssl
import subprocess

from harness.waiting import PATIENCE

PASSWORD = "größer als 16 Bytes, für Dateien"


class Client:
    """The programs with which one user reaches their home."""

    def __init__(self, stoker, certificate, password=PASSWORD):
        self.stoker = stoker
        self.certificate = certificate
        self.password = password
        stoker.run("files", "password", "--password-stdin", input=password)
        self.access = stoker.json("files", "address")

    def _run(self, *words, script, env):
        return subprocess.run(
            [*self.stoker.prefix, *words],
            env=self.stoker.env | env,
            input=script,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=PATIENCE,
            check=False,
        ).stdout

    def lftp(self, script, password=None):
        door = self.access["ftp"]
        start = f"set ssl:ca-file {self.certificate}; set net:max-retries 1; set net:persist-retries 0\n"
        start += f"open --env-password -u {self.access['user']} -p {door['port']} {door['host']}\n"
        return self._run("lftp", script=start + script, env={"LFTP_PASSWORD": password or self.password})

    def sftp(self, script, cloud=""):
        door = self.access["sftp"]
        ask = self.stoker.write(".ask", '#!/bin/sh\necho "$SECRET"', mode=0o755)
        options = ["-F", "none", "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=.known_hosts"]
        words = [*options, "-P", str(door["port"]), f"{self.access['user']}{cloud}@{door['host']}"]
        env = {"SSH_ASKPASS": str(ask), "SSH_ASKPASS_REQUIRE": "force", "SECRET": self.password}
        return self._run("sftp", *words, script=script, env=env)

    def in_network(self, function):
        return self.stoker.lab.in_network(self.stoker.host, function)

    def session(self, cleanups, name=None, password=None):
        session = ftplib.FTP_TLS(context=ssl.create_default_context(cafile=self.certificate), timeout=PATIENCE)
        cleanups.callback(session.close)
        self.in_network(lambda: session.connect(self.access["ftp"]["host"], self.access["ftp"]["port"]))
        session.greeting = session.login(name or self.access["user"], password or self.password)
        return session
