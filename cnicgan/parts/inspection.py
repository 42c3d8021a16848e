"""Finds the mistakes in a user's class that would otherwise go unnoticed."""

import difflib
import inspect
import json
import linecache
import re
import sys

from ..config import Group, RunConfig, fields_of, frozen
from ..errors import InputError, blame, choose
from .contracts import KINDS, Method, Metric, Part

METRIC_NEEDS = ("classifier", "generator", "oracle")
LISTS_OF_NAMES = (
    "files",
    "ignores",
    "uses",
    "fits_weights_of",
    "higher_is_better",
    "lower_is_better",
)


def source_around(defined: type) -> str:
    """The file or notebook cell that defines the class, as far as Python knows it."""
    files = [f.__code__.co_filename for f in vars(defined).values() if inspect.isfunction(f)]
    files.append(getattr(sys.modules.get(defined.__module__), "__file__", None) or "")
    linecache.checkcache(files[0])
    return "".join(linecache.getlines(files[0]))


def check_hooks(defined: type, base: type) -> None:
    """Refuse a member that neither we nor the class's own file ever use."""
    known, source = [name for name in dir(base) if name[0] != "_"], source_around(defined)
    known += [name for parent in base.__mro__ for name in getattr(parent, "__annotations__", ())]
    for name, member in vars(defined).items():
        if name[0] == "_" or name in known or re.search(rf"\.{name}\b|[=(] ?{name}\b", source):
            continue
        near = difflib.get_close_matches(name, known, n=1, cutoff=0.8)
        if near or (source and inspect.isfunction(member)):
            mend = f"Did you mean {near[0]!r}?" if near else "Start a helper's name with _."
            raise InputError(
                f"{defined.__name__}.{name} would never be used: {base.__name__} has no such hook. "
                + mend
            )


def check_definition(defined: type[Part]) -> None:
    """For a part from outside this package."""
    base, title = next(kind for kind in KINDS if issubclass(defined, kind)), defined.__name__
    if not (isinstance(getattr(defined, "name", None), str) and defined.name.strip()):
        raise InputError(f"{title} needs a `name`, by which sweeps choose it.")
    ancestors = defined.__mro__[: defined.__mro__.index(base) + 1]
    users = [ancestor for ancestor in ancestors if not ancestor.__module__.startswith("cnicgan.")]
    extended = next(ancestor for ancestor in ancestors if ancestor not in users)
    for ancestor in users:
        check_hooks(ancestor, extended)
    for hook in base.hooks:
        if getattr(defined, hook) is getattr(base, hook):
            raise InputError(f"{title} lacks `{hook}`, which every {base.__name__} needs.")
    if issubclass(defined, Metric) and not set(defined.needs) <= set(METRIC_NEEDS):
        raise InputError(f"{title}.needs is a tuple of any of {', '.join(METRIC_NEEDS)}.")
    if issubclass(defined, Method):
        _check_reach(defined, extended)
    for name in LISTS_OF_NAMES:
        listed = getattr(defined, name, ())
        if not (isinstance(listed, list | tuple) and all(isinstance(n, str) for n in listed)):
            raise InputError(f'{title}.{name} is a list of names, such as ["one"].')
    with blame(f"{title}.uses"):
        for name in defined.uses:
            if (spelled := choose(name, fields_of(RunConfig), "setting")) != name:
                raise InputError(f"write {name!r} as {spelled!r}.")
    _check_settings(defined)


def _check_reach(defined: type[Method], extended: type) -> None:
    """Refuse a hook that the method's own flags put out of reach."""
    is_gan = defined.has_gan and defined.generative_model == Method.generative_model
    needs = {
        "a GAN": (is_gan, ["discriminator_loss"]),
        "a generator": (defined.has_gan, ["generator_loss", "label", "label_shares", "weigh"]),
        "a classifier": (defined.has_classifier, ["label", "label_shares"]),
        "phase 3": (defined.retrains, ["classifier_terms", "train_classifier", "weigh"]),
    }
    for need, (is_met, hooks) in needs.items():
        for hook in () if is_met else hooks:
            if getattr(defined, hook) is not getattr(extended, hook):
                raise InputError(f"{defined.__name__}.{hook} would never be used without {need}.")


def _check_settings(defined: type[Part]) -> None:
    title = defined.__name__
    if not (isinstance(defined.Settings, type) and issubclass(defined.Settings, Group)):
        raise InputError(f"{title}.Settings must be a subclass of cnicgan.Group.")
    if defined.Settings.model_fields and not re.fullmatch(r"[^.]+", defined.group):
        raise InputError(f"{title} has Settings, and so needs a `group`: a name without dots.")
    for name, field in defined.Settings.model_fields.items():
        if field.is_required():
            raise InputError(f"the setting {defined.group}.{name} of {title} needs a default.")
        default = frozen(field.get_default(call_default_factory=True))
        try:
            hash(default), json.dumps(default)
        except TypeError:
            raise InputError(
                f"the setting {defined.group}.{name} of {title} must be a number, a text, true or "
                "false, or a list of those."
            ) from None
