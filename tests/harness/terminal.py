"""A command on a real pseudo-terminal, and a plain WebSocket client."""

import fcntl
import os
import select
import socket
import struct
import termios

from harness.waiting import PATIENCE


class Terminal:
    """Runs a `stoker` command as a user at a terminal would."""

    def __init__(self, stoker, *arguments, rows=24, columns=80):
        self.master, self.device = os.openpty()
        self.modes = termios.tcgetattr(self.device)
        self.resize(rows, columns)
        self.unread = ""
        self.process = stoker.spawn(
            *arguments,
            env={"TERM": "vt100"},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.device),
        )

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def type(self, text):
        os.write(self.master, text.encode())

    def expect(self, text):
        """Reads on until just after `text`."""
        while text not in self.unread:
            assert select.select([self.master], [], [], PATIENCE)[0], f"no {text!r} in {self.unread!r}"
            self.unread += os.read(self.master, 65536).decode(errors="replace")
        self.unread = self.unread.partition(text)[2]

    def wait(self):
        """Returns the exit code, and checks that the terminal is left as it was found."""
        code = self.process.wait(PATIENCE)
        assert termios.tcgetattr(self.device) == self.modes
        return code

    def close(self):
        os.close(self.master)
        os.close(self.device)


class WebSocket:
    """Written from RFC 6455, whose example key it uses, so that it shares nothing with the server."""

    def __init__(self, socket_path, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE)
        self.socket.connect(socket_path)
        self.stream = self.socket.makefile("rb")
        self.socket.sendall(
            f"GET /api/v1{path} HTTP/1.1\r\nHost: stoker\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
            "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n".encode()
        )
        head = list(iter(self.stream.readline, b"\r\n"))
        assert head[0].split()[1] == b"101"
        assert b"Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n" in head

    def send(self, payload, first_byte=0x82):
        mask = os.urandom(4)
        masked = bytes(byte ^ mask[index % 4] for index, byte in enumerate(payload))
        self.socket.sendall(bytes([first_byte, 0x80 | len(payload)]) + mask + masked)

    def receive(self):
        """The next frame's opcode and payload."""
        first_byte, size = self.stream.read(2)
        if size >= 126:
            size = int.from_bytes(self.stream.read(2 if size == 126 else 8), "big")
        return first_byte & 15, self.stream.read(size)

    def close(self):
        self.stream.close()
        self.socket.close()
