"""Finding methods. Ours come through the same entry points as anyone else's."""

import sys
from collections.abc import Mapping
from importlib import import_module
from typing import NamedTuple, get_args

from pydantic import ValidationError

from fewtab.core.method import Device, ExtraData, Method
from fewtab.core.table import Task
from fewtab.plugins import entry_points, loading, sources
from fewtab.plugins.sklearn_adapter import Estimator, adapt
from fewtab.plugins.specs import Spec
from fewtab.plugins.transferring import Transferring, wrapper_of
from fewtab.plugins.watching.watch import Subject
from fewtab.utils.errors import InputError, Unavailable, invalid, unknown


class Code(NamedTuple):
    """Facts about a method's code that do not depend on where its files are."""

    identity: str  # its class
    digest: str
    libraries: dict[str, str]  # exact versions
    uses_nn: bool
    devices: tuple[Device, ...]
    #: A notebook's class itself, as a worker has no file to import it from.
    in_memory: object = None
    #: The modules that such a class uses.
    imports: tuple[str, ...] = ()
    #: Whether what it reads is recorded, which is so for every method that is not built in.
    watched: bool = False

    @property
    def minor_versions(self) -> dict[str, str]:
        return {name: sources.minor_version(exact) for name, exact in self.libraries.items()}


class Loaded(NamedTuple):
    method: Method
    code: Code
    dependencies: sources.Dependencies
    #: The class, instance or estimator that the spec names, from which `build` makes variants.
    definition: object
    #: It is None for a built-in method, which is not watched.
    subject: Subject | None


def installed() -> dict[str, set[str]]:
    return entry_points.addresses("methods")


def load(spec: Spec) -> Loaded:
    """Load the method that a spec names, whether or not it can run here."""
    plugin = loading.find("methods", spec.target)
    whole = build(plugin.value, spec)
    method = whole.method if isinstance(whole, Transferring) else whole
    packages = {plugin.module.__name__, type(method).__module__}
    if isinstance(method, Estimator):  # an installed estimator counts by its library's version
        packages = set()
    found = plugin.dependencies({name.partition(".")[0] for name in packages})

    uses_nn = found.uses_nn or any(c.__module__.startswith("fewtab.nn") for c in type(method).mro())
    needed = {"numpy", *(name.partition(".")[0] for name in method.requires), *found.libraries}
    needed |= {"torch"} if uses_nn else set()
    libraries = {name: sources.version(name) for name in sorted(needed)}
    usual: tuple[Device, ...] = ("cpu", "cuda") if "torch" in libraries else ("cpu",)
    identity = _identity(method, spec.base, found)
    code = Code(identity, found.code_digest(), libraries, uses_nn, method.devices or usual)
    subject = plugin.subject(found, dict(method))
    code = code._replace(watched=subject is not None)
    if found.in_memory:
        code = code._replace(in_memory=plugin.value, imports=(*found.modules, *found.libraries))
    return Loaded(whole, code, found, plugin.value, subject)


def available(spec: Spec) -> Loaded:
    """Load a method, and raise `Unavailable` if it cannot run here."""
    loaded = load(spec)
    if reason := loaded.method.unavailable(spec.base):
        raise Unavailable(f"{spec.base} cannot run here: {reason}")
    return loaded


def ready(spec: Spec) -> Method:
    """Return a method to call in this process.

    If it uses torch, import that so it can be seeded.
    """
    loaded = available(spec)
    if "torch" in loaded.code.libraries:
        import_module("torch")
    return loaded.method


def build(definition: object, spec: Spec) -> Method:
    """Make a method, and wrap it if its spec asks for `transfer` and it has no such parameter."""
    kind = type(definition) if isinstance(definition, Method) else definition
    if "transfer" not in spec.parameters or "transfer" in getattr(kind, "model_fields", ()):
        return _build(definition, spec)
    own = dict(spec.parameters)
    outer = {name: own.pop(name) for name in ("transfer", "transfer_rows") if name in own}
    method = _build(definition, Spec(spec.target, own))
    try:
        return wrapper_of(method, spec.base)(method=method, **outer)
    except ValidationError as error:
        raise invalid(spec.base, error) from error


def _build(definition: object, spec: Spec) -> Method:
    """Make a method from its class, from an instance that gives defaults, or from an estimator."""
    defaults = definition.model_dump(by_alias=True) if isinstance(definition, Method) else {}
    kind = type(definition) if isinstance(definition, Method) else definition
    if isinstance(kind, type) and issubclass(kind, Method):
        _check_declarations(kind, spec.base)
        aliases = {field.alias for field in kind.model_fields.values() if field.alias}
        for name in spec.parameters.keys() - kind.model_fields.keys() - aliases:
            raise unknown(f"parameter of {spec.base}", name, {*kind.model_fields, *aliases})
        try:
            return kind(**(defaults | spec.parameters))
        except ValidationError as error:
            raise invalid(spec.base, error) from error
        except TypeError as error:
            raise InputError(f"Cannot make {spec.base}: {error}") from error
    if isinstance(kind, type) and hasattr(kind, "get_params"):
        return adapt(kind, spec.parameters)
    raise InputError(f"{spec.base} is neither a fewtab.Method nor a scikit-learn estimator class.")


def _check_declarations(kind: type[Method], name: str) -> None:
    for attribute, allowed in [("tasks", Task), ("devices", Device), ("reads", ExtraData)]:
        if attribute in kind.model_fields:
            raise InputError(
                f"{name}.{attribute} cannot be a parameter, because fewtab reads it as a "
                "declaration. Rename the parameter, or remove the annotation to declare it."
            )
        values, choices = getattr(kind, attribute), get_args(allowed)
        if values is getattr(Method, attribute):
            continue
        sound = isinstance(values, tuple | list) and all(value in choices for value in values)
        if not sound or (attribute != "reads" and not values):
            raise InputError(f"{name}.{attribute} must be a tuple of some of {sorted(choices)}.")
    modules = kind.requires if isinstance(kind.requires, Mapping) else [""]
    if not all(part.isidentifier() for module in modules for part in str(module).split(".")):
        raise InputError(
            f"{name}.requires must give each module's name the command that installs it, "
            'as {"sklearn": "pip install scikit-learn"}.'
        )


def _identity(method: Method, name: str, found: sources.Dependencies) -> str:
    """Return the class's name. A class made by a function also gets the name it was loaded by."""
    kind = method.factory if isinstance(method, Estimator) else type(method)
    plain = getattr(sys.modules.get(kind.__module__), kind.__qualname__, None) is kind
    library = kind.__module__.partition(".")[0]
    prefix = f"{library}:" if library in found.libraries else ""
    return prefix + kind.__qualname__ + ("" if plain else f" as {name}")
