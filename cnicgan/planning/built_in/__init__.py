"""The parts that come with the package, registered like any other."""

from . import generative, methods, metrics, networks, objectives, sources

__all__ = ["generative", "methods", "metrics", "networks", "objectives", "sources"]
