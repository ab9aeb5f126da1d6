"""Declares the project, so that Stoker installs it into the job's layer."""

from setuptools import setup  # type: ignore[import-untyped]

setup(name="linear", version="1.0", packages=["trainer"])
