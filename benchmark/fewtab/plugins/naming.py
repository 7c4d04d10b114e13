"""The text that names a method which Python code gives as a class or an instance."""

import sys
from typing import Any

from fewtab.core.method import Method
from fewtab.plugins import notebooks, specs
from fewtab.utils.errors import InputError


def as_text(method: Any) -> Any:
    """Return the text that names a class or a `Method`. Any other value is returned unchanged.

    >>> from sklearn.svm import SVC
    >>> as_text(SVC), as_text("svm")
    ('sklearn.svm._classes:SVC', 'svm')
    """
    if not isinstance(method, type | Method):
        return method
    kind = method if isinstance(method, type) else type(method)
    name, module = kind.__qualname__, sys.modules.get(kind.__module__)
    if "." in name:
        raise InputError(f"Define {kind.__name__} at the top level, outside functions and classes.")
    if kind.__module__ == notebooks.MAIN and getattr(module, name, None) is not kind:
        raise InputError(f"{name} has been defined again since. Give the new class or instance.")
    given = {}
    if isinstance(method, Method):
        given = method.model_dump(by_alias=True, exclude_unset=True)
    text = f"{kind.__module__}:{name}[{','.join(f'{k}={v!r}' for k, v in given.items())}]"
    if specs.parse(text).parameters != given:
        raise InputError(f"The parameters of {name} must be plain numbers, text or lists.")
    return text.removesuffix("[]")
