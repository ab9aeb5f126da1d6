"""The node's cache of layers. `stoker gc` relies on this layout:

KEY/         the layer; it is built in place, since its scripts hold its path
KEY/ready    written last, after a sync; a folder without it is rubbish
KEY.lock     held with flock(2) to build, join or remove the entry
KEY.users/   a symbolic link per job that uses it, dead once that job has ended
"""

import binascii
import fcntl
import os
import subprocess

import common


class Entry:
    """An entry that is locked, and recorded as in use, inside a `with` statement."""

    def __init__(self, cache, key, user, title):
        # type: (str, str, str, str) -> None
        self.root = os.path.join(cache, key)
        self._ready = os.path.join(self.root, "ready")
        self._user = user
        self._title = title
        self._lock = -1

    def __enter__(self):
        # type: () -> Entry
        common.make_folder(os.path.dirname(self.root))
        while not self._take_lock():
            os.close(self._lock)
        self._add_user()
        return self

    def __exit__(self, *_):
        # type: (*object) -> None
        if not self.is_ready():
            common.remove(self.root)
        # Closing is not enough: a compiler's daemon may have inherited the descriptor.
        fcntl.flock(self._lock, fcntl.LOCK_UN)
        os.close(self._lock)

    def _take_lock(self):
        # type: () -> bool
        """False if gc removed the lock file meanwhile, which makes the lock worthless."""
        path = self.root + ".lock"
        self._lock = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        # An installer that outlives this process must keep the next builder out.
        fcntl.fcntl(self._lock, fcntl.F_SETFD, 0)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except EnvironmentError:
            if not self.is_ready():
                common.say(self._title + ": waiting for another job that builds the same layer")
            fcntl.flock(self._lock, fcntl.LOCK_EX)
        try:
            return os.path.samestat(os.stat(path), os.fstat(self._lock))
        except OSError:
            return False

    def _add_user(self):
        # type: () -> None
        users = self.root + ".users"
        common.make_folder(users)
        for link in common.list_folder(users):
            if not os.path.exists(link):
                os.unlink(link)
        name = common.to_text(binascii.hexlify(os.urandom(12)))
        os.symlink(self._user, os.path.join(users, name))

    def is_ready(self):
        # type: () -> bool
        return os.path.exists(self._ready)

    def commit(self):
        # type: () -> None
        sync_file_system(self._lock)
        common.write_lines(self._ready, [])


def sync_file_system(descriptor):
    # type: (int) -> None
    """One syncfs(2) is much faster than an fsync for each of torch's files."""
    try:
        import ctypes

        syncfs = ctypes.CDLL(None, use_errno=True).syncfs
    except (ImportError, AttributeError, OSError):
        subprocess.check_call(["sync"])
        return
    if syncfs(descriptor) != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
