"""Pydantic schemas for the values in a TOML file that a person typed, and errors as one line.

They are pydantic's core schemas, since importing its models would add a sixth to a short command.
"""

import difflib
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from pydantic_core import CoreSchema, PydanticCustomError, ValidationError, core_schema

_LARGEST = 1e15  # Of any number: beyond every use, and safe in single precision.


def _expecting(what: str, schema: CoreSchema) -> CoreSchema:
    return core_schema.custom_error_schema(schema, "expected", custom_error_message=what)


def _number(**limits: Any) -> CoreSchema:
    """Whole numbers stay whole, and neither text nor true is a number."""
    kinds = core_schema.int_schema, core_schema.float_schema
    return core_schema.union_schema([kind(strict=True, **limits) for kind in kinds])


FLAG = _expecting("true or false", core_schema.bool_schema(strict=True))
NUMBER = core_schema.chain_schema(
    [
        _expecting("a number", _number()),
        _expecting(
            f"a finite number from {-_LARGEST:g} to {_LARGEST:g}",
            _number(ge=-int(_LARGEST), le=int(_LARGEST)),
        ),
    ]
)
NUMBERS = core_schema.definition_reference_schema("numbers")
"""A number, a list of them to any depth, or evenly spaced ones. It needs `with_numbers`."""


def converted(convert: Callable[[Any], Any], schema: CoreSchema | None = None) -> CoreSchema:
    """Return a schema that passes a valid value to a function."""
    return core_schema.no_info_after_validator_function(convert, schema or core_schema.any_schema())


def list_of(item: CoreSchema) -> CoreSchema:
    return core_schema.list_schema(item, fail_fast=True)


def named(choices: Mapping[str, Any]) -> CoreSchema:
    """Return a schema for one of some names, in any letter case, that gives the name's value."""
    name = core_schema.chain_schema(
        [
            core_schema.str_schema(strict=True, strip_whitespace=True, to_lower=True),
            core_schema.literal_schema(list(choices)),
        ]
    )
    return converted(choices.__getitem__, _expecting(f"one of {', '.join(choices)}", name))


def forms(*cases: tuple[Callable[[Any], bool], CoreSchema], otherwise: CoreSchema) -> CoreSchema:
    """Return a schema that follows the first case whose test a value passes."""

    def form_of(value: Any) -> int:
        return next((index for index, (test, _) in enumerate(cases) if test(value)), len(cases))

    # The tags are numbers, so that they are not taken for keys in an error's location.
    schemas = [*(schema for _, schema in cases), otherwise]
    return core_schema.tagged_union_schema(dict(enumerate(schemas)), form_of)


def is_table(value: Any) -> bool:
    return isinstance(value, dict)


def is_list(value: Any) -> bool:
    return isinstance(value, list)


def keys_of(value: Any) -> list[str]:
    """Return a table's keys as Python spells them, or none if the value is not a table."""
    return [key.strip().lower().replace("-", "_") for key in value] if is_table(value) else []


def _respelled(value: dict[str, Any]) -> dict[str, Any]:
    respelled = dict(zip(keys_of(value), value.values(), strict=True))
    if len(respelled) < len(value):
        raise PydanticCustomError("fault", "has one key in two spellings")
    return respelled


def table(
    make: Callable[..., Any], like: Callable[..., Any] | None = None, /, **schemas: CoreSchema
) -> CoreSchema:
    """Return a schema for a table whose keys are the parameters of `make`, which it then calls.

    A key holds a flag, a number or `NUMBERS`, as its annotation says, unless `schemas` has it. If
    `make` passes its keywords on, `like` is what it passes them to.
    """
    fields = {}
    for key, parameter in inspect.signature(like or make).parameters.items():
        is_number = parameter.annotation in (float, float | None)
        plain = FLAG if parameter.annotation is bool else NUMBER if is_number else NUMBERS
        is_required = parameter.default is parameter.empty
        fields[key] = core_schema.typed_dict_field(schemas.pop(key, plain), required=is_required)
    fields |= {key: core_schema.typed_dict_field(schemas[key], required=False) for key in schemas}
    # TOML has no null, so every other key fails, with the known ones as its message.
    unknown = core_schema.custom_error_schema(
        core_schema.none_schema(), "unknown_key", custom_error_message=", ".join(fields)
    )
    steps = [
        converted(_respelled, _expecting("a table", core_schema.dict_schema(strict=True))),
        core_schema.typed_dict_schema(fields, extra_behavior="allow", extras_schema=unknown),
    ]
    return converted(lambda arguments: make(**arguments), core_schema.chain_schema(steps))


def _rectangular(rows: list[Any]) -> list[Any]:
    if len({np.shape(row) for row in rows}) > 1:
        raise PydanticCustomError("fault", "has rows that differ in length")
    return rows


def with_numbers(schema: CoreSchema, *, evenly_spaced: CoreSchema) -> CoreSchema:
    """Return a schema in which `NUMBERS` is defined, given the table that stands for a list."""
    numbers = forms(
        (is_list, converted(_rectangular, list_of(NUMBERS))),
        (is_table, evenly_spaced),
        otherwise=NUMBER,
    )
    return core_schema.definitions_schema(schema, [{**numbers, "ref": "numbers"}])


def one_line(error: ValidationError) -> str:
    """Return one fault with its dotted key. A misspelt key comes first, as it causes others."""
    fault = min(error.errors(), key=lambda fault: fault["type"] != "unknown_key")
    keys = [part for part in fault["loc"] if isinstance(part, str)]
    where, message = ".".join(keys) or "the file", fault["msg"]
    match fault["type"]:
        case "unknown_key":
            close = difflib.get_close_matches(keys[-1], message.split(", "), 1)
            hint = f"did you mean {close[0]}?" if close else f"choose from {message}"
            return f"unknown key {where}; {hint}"
        case "missing":
            return f"{where} is missing"
        case "expected":
            return f"{where} must be {message}, got {fault['input']!r}"
        case "value_error":
            return str(fault["ctx"]["error"])
        case "recursion_loop":
            return f"{where} is nested too deeply"
    return f"{where} {message}"
