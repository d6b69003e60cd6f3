"""scikit-learn's conventions for an estimator, which work without scikit-learn too."""

from __future__ import annotations

from typing import Any, ClassVar, TypeVar

Self = TypeVar("Self", bound="Estimator")


class NotFittedError(ValueError, AttributeError):
    """Stands in for scikit-learn's error of this name, where that is not installed."""


def _not_fitted(message: str) -> Exception:
    try:
        from sklearn.exceptions import NotFittedError as Error
    except ImportError:
        return NotFittedError(message)
    error: Exception = Error(message)
    return error


class Estimator:
    """Keeps each parameter, as given, in the attribute of its name."""

    _defaults: ClassVar[dict[str, Any]]
    _metadata: ClassVar[dict[str, dict[str, bool | None]]] = {}
    """For scikit-learn's routing: each method's other arguments, and whether it asks for them."""

    def _keep(self, given: dict[str, Any]) -> None:
        for name in sorted(given.keys() - self._defaults.keys()):
            raise TypeError(f"unexpected keyword argument {name!r}")
        vars(self).update(self._defaults, **given)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Every parameter, by name."""
        return {name: getattr(self, name) for name in self._defaults}

    def set_params(self: Self, **parameters: Any) -> Self:
        """Change some parameters, for the next fit."""
        for name in sorted(parameters.keys() - self._defaults.keys()):
            raise ValueError(f"Invalid parameter {name!r} for {type(self).__name__}")
        vars(self).update(parameters)
        return self

    def _fitted(self, attribute: str) -> Any:
        if not hasattr(self, attribute):
            missing = "" if attribute[-1] != "_" else f", or set {attribute.lstrip('_')}"
            raise _not_fitted(f"this {type(self).__name__} is not fitted yet; call fit{missing}")
        return getattr(self, attribute)

    def get_metadata_routing(self) -> Any:
        """What each method asks of a search or pipeline, if scikit-learn routes metadata."""
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        # `sklearn.clone` copies the attribute of this name.
        if "_metadata_request" in vars(self):
            return get_routing_for_object(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        for method, arguments in self._metadata.items():
            for name, wanted in arguments.items():
                getattr(request, method).add_request(param=name, alias=wanted)
        return request

    def _request(self: Self, method: str, aliases: dict[str, bool | str | None]) -> Self:
        request = self.get_metadata_routing()
        for name, alias in aliases.items():
            if name not in self._metadata.get(method, ()):
                raise TypeError(f"{method} takes no metadata named {name!r}")
            getattr(request, method).add_request(param=name, alias=alias)
        self._metadata_request: Any = request
        return self

    def set_fit_request(self: Self, **aliases: bool | str | None) -> Self:
        """Ask for metadata (True), refuse it (False), or take it under another name."""
        return self._request("fit", aliases)

    def set_score_request(self: Self, **aliases: bool | str | None) -> Self:
        """The same for ``score``."""
        return self._request("score", aliases)

    def __repr__(self) -> str:
        changed = [
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(self._defaults[name])
        ]
        return f"{type(self).__name__}({', '.join(changed)})"
