"""CNI-CGAN (arXiv:2006.07841): the science of one run."""

__version__ = "0.1.0"
