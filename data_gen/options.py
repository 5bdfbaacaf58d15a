"""Typed settings. Each component subclasses `Options`; `parse` turns a bad value into a message with the fix."""

from collections.abc import Mapping
from typing import Any, Self, get_args

import pydantic
from pydantic_core import ErrorDetails

from data_gen.errors import UserError, suggestion


class Options(pydantic.BaseModel):
    """Immutable settings that refuse unknown keys."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _no_booleans_for_numbers(cls, values: Any) -> Any:
        for key, value in values.items() if isinstance(values, Mapping) else ():
            flags = [item for item in (value if isinstance(value, list | tuple) else [value]) if isinstance(item, bool)]
            types = _types_in(cls.model_fields[key].annotation) if flags and key in cls.model_fields else []
            if (int in types or float in types) and bool not in types:
                raise ValueError(f"{key} must be a number, not {str(flags[0]).lower()}")
        return values

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: str = "") -> Self:
        """Validate `values`, which the user wrote under the dotted key `where`."""
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as error:
            problems = dict.fromkeys(_explain(cls, problem, where) for problem in error.errors())
            raise UserError("\n".join(problems)) from None


def _explain(root: type[Options], problem: ErrorDetails, where: str) -> str:
    path = problem["loc"]
    key = ".".join(str(step) for step in (where, *path) if step != "")
    if problem["type"] == "extra_forbidden":
        return f"{key}: unknown key. {suggestion(str(path[-1]), _keys_at(root, path[:-1]))}"
    if problem["type"] == "missing":
        return f"{key}: this key is required; add it."
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}".removeprefix(": ")
    return f"{key}: {problem['msg'][0].lower()}{problem['msg'][1:]}, but it is {problem['input']!r}."


def _keys_at(root: type[Options], path: tuple[int | str, ...]) -> list[str]:
    for step in path:
        if field := root.model_fields.get(str(step)):
            types = _types_in(field.annotation)
            root = next((kind for kind in types if isinstance(kind, type) and issubclass(kind, Options)), root)
    return list(root.model_fields)


def _types_in(annotation: Any) -> list[Any]:
    return [annotation, *(inner for argument in get_args(annotation) for inner in _types_in(argument))]
