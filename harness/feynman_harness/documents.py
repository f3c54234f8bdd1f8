"""Reading the files that users write, with errors that name the key and the likely mistake."""

import re
import tomllib
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from feynman_harness.errors import UsageError, suggest

T = TypeVar("T")

MAX_DOCUMENT_BYTES = 4 * 2**20
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)

ADVICE = {
    "missing": "is required",
    "list_type": "must be a list. Put it in brackets: [ … ]",
    "string_type": 'must be text. Put it in quotes: "…"',
    "string_too_short": "must not be blank",
    "too_short": "must not be empty",
    "dict_type": "must be a table of keys and values",
    "model_type": "must be a table of keys and values",
}


class Document(BaseModel):
    """A part of a user's file. An unknown key is an error: a misspelt one would silently drop a check."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


def read_text(path: Path, limit: int = MAX_DOCUMENT_BYTES) -> str:
    try:
        if path.stat().st_size > limit:
            raise UsageError(f"{path} is larger than the limit of {limit // 2**20} MiB")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text (at byte {error.start}). Save it as UTF-8.") from error


class _UniqueKeyLoader(yaml.SafeLoader if not yaml.__with_libyaml__ else yaml.CSafeLoader):  # type: ignore[misc]
    """PyYAML lets a repeated key replace the first, which would silently drop a row or an expectation."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats the key '{key.value}'")
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def parse(path: Path) -> Any:
    is_yaml = path.suffix.lower() in (".yaml", ".yml")
    text = read_text(path)
    try:
        return yaml.load(text, _UniqueKeyLoader) if is_yaml else tomllib.loads(text)
    except (tomllib.TOMLDecodeError, yaml.YAMLError, ValueError) as error:
        raise UsageError(f"{path} is not valid {'YAML' if is_yaml else 'TOML'}: {error}") from error
    except RecursionError:
        raise UsageError(f"{path} is nested too deeply") from None


def validate(shape: type[T], data: Any, path: Path) -> T:
    try:
        return TypeAdapter(shape).validate_python(data, context=data)
    except ValidationError as error:
        problems = "".join(f"\n  {_explain(problem, shape)}" for problem in error.errors())
        raise UsageError(f"{path}:{problems}") from None


def load(shape: type[T], path: Path) -> T:
    return validate(shape, parse(path), path)


def _explain(problem: ErrorDetails, shape: Any) -> str:
    location = problem["loc"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
    if problem["type"] == "extra_forbidden":
        return f"{key}: unknown key. {_place_of(str(location[-1]), location[:-1], shape)}"
    if problem["type"] == "list_type" and isinstance(problem["input"], dict) and len(location) == 1:
        return f"{key}: must be a list of tables. Write [[{key}]], with double brackets."
    advice = ADVICE.get(problem["type"]) or re.sub("^Value error, ", "", problem["msg"])
    return f"{key}: {advice}" if key else advice


def _place_of(key: str, parents: tuple[str | int, ...], shape: Any) -> str:
    top = table = next(_models_in(shape))
    for parent in parents:
        if isinstance(parent, str) and parent in table.model_fields:
            table = next(_models_in(table.model_fields[parent].annotation), table)
    if table is not top and key in _keys(top):
        return "It belongs at the top of the file, above the first [table]."
    for name, field in table.model_fields.items():
        if any(key in _keys(inner) for inner in _models_in(field.annotation)):
            return f"It belongs under '{name}'."
    return suggest(key, _keys(table))


def _keys(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _models_in(argument)
