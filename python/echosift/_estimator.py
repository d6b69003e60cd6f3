"""scikit-learn's conventions for an estimator, without importing scikit-learn."""

from __future__ import annotations

from typing import Any, ClassVar, TypeVar

Self = TypeVar("Self", bound="Estimator")


class NotFittedError(ValueError, AttributeError):
    """The estimator has not been fitted. It has the bases of scikit-learn's error of this name."""


class Estimator:
    """Keeps each parameter, as given, in the attribute of its name."""

    _defaults: ClassVar[dict[str, Any]]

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
        if attribute not in vars(self):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")
        return vars(self)[attribute]

    def __repr__(self) -> str:
        changed = [
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(self._defaults[name])
        ]
        return f"{type(self).__name__}({', '.join(changed)})"
