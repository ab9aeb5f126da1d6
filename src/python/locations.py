"""Local files that requirements and settings name: where they are, and what they hold."""

import hashlib
import os
import re
import sys
import zipfile

import common

if sys.version_info[0] >= 3:
    from urllib.parse import quote
    from urllib.parse import unquote_to_bytes as unquote
else:
    from urllib import quote, unquote

ARCHIVES = (".whl", ".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz", ".tar.xz", ".txz")
PAGES = (".html", ".htm")


def local_path(location):
    # type: (str) -> str | None
    """The path that a path or a file: URL means; None for any other URL."""
    url = re.match(r"file:(?://(?:localhost)?)?([^#]*)", location)
    if url:
        return common.to_text(unquote(common.to_bytes(url.group(1))))
    return None if re.match(r"[A-Za-z][\w+.-]*:", location) else os.path.expanduser(location)


def as_word(location):
    # type: (str) -> str
    """A form without spaces or commas, which is safe in a list and in any folder."""
    path = local_path(location)
    return location if path is None else "file://" + quote(common.to_bytes(os.path.abspath(path)))


def file_identity(path):
    # type: (str) -> str
    """The name and a digest. A wheel lists its members' checksums, which spares reading it."""
    digest = hashlib.sha256()
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                digest.update(repr((member.filename, member.file_size, member.CRC)).encode())
    except zipfile.BadZipfile:
        with open(path, "rb") as stream:
            for block in iter(lambda: stream.read(1024 * 1024), b""):
                digest.update(block)
    return os.path.basename(path) + " " + digest.hexdigest()


def identity(location, depth=0):
    # type: (str, int) -> list[str]
    """Stands for a location in a cache key: a URL as it is, anything local by its contents.

    In a folder only packages and index pages count, down to `depth` folders below it.
    """
    path = local_path(location)
    if path is None:
        return [location]
    if not os.path.isdir(path):
        return [file_identity(path)] if os.access(path, os.R_OK) else []
    parts = []
    for child in common.list_folder(os.path.abspath(path)):
        if depth > 0 if os.path.isdir(child) else child.endswith(ARCHIVES + PAGES):
            parts += identity(child, depth - 1)
    return parts
