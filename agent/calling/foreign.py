"""Check arguments with `jsonschema`, against a schema that somebody else wrote.

Each fault that it finds is mended if its meaning is plain, and the arguments are checked again.
"""

import contextlib
import functools
import json
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import groupby
from typing import Any

import jsonschema
from jsonschema import SchemaError, ValidationError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable

from agent.calling import converting
from agent.calling.converting import ArgumentError, Path
from agent.calling.schema import Schema
from agent.text import as_json, clip

ROUNDS = 10  # of mending; a list sent as text takes one, and then its items take another
_LEAVE_OUT = object()
Change = tuple[Path, Any]


def validated(schema: Schema, args: dict[str, Any]) -> dict[str, Any]:
    """`args`, mended in place. A schema that cannot be used leaves the judging to the tool."""
    if (validator := _validator(as_json(schema))) is None:
        return args
    with contextlib.suppress(Unresolvable, re.error):
        for _ in range(ROUNDS):
            errors = list(validator.iter_errors(args))
            changes = dict(change for error in errors for change in _mend(error, validator))
            if not changes:
                break
            for path in sorted(changes, key=len, reverse=True):
                _apply(args, path, changes[path])
        if errors:
            raise _explain(errors[0])
    return args


@functools.lru_cache(maxsize=256)
def _validator(text: str) -> Any:
    """Most schemas do not say which draft they follow, so the newest that fits is taken."""
    schema = json.loads(text)
    named = validators.validator_for(schema, jsonschema.Draft202012Validator)
    drafts: list[Any] = [named, jsonschema.Draft7Validator, jsonschema.Draft4Validator]
    for draft in drafts:
        with contextlib.suppress(SchemaError):
            draft.check_schema(schema, format_checker=jsonschema.FormatChecker(()))
            keywords = {"multipleOf": _multiple_of, "pattern": _pattern}
            ours = validators.extend(draft, keywords)  # type: ignore[no-untyped-call]
            return ours(schema, registry=Registry())  # empty, so that no $ref is downloaded
    return None


def _multiple_of(validator: Any, step: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
    """In decimals. As floats, 19.99 is no multiple of 0.01."""
    with contextlib.suppress(ArithmeticError):
        if validator.is_type(value, "number") and Decimal(str(value)) % Decimal(str(step)):
            yield ValidationError(f"{value} is not a multiple of {step}")


def _pattern(validator: Any, pattern: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
    """A pattern that only JavaScript can read is left to the tool."""
    with contextlib.suppress(re.error):
        if isinstance(value, str) and not re.search(pattern, value):
            yield ValidationError(f"{value!r} does not match {pattern!r}")


def _mend(error: Any, validator: Any) -> list[Change]:
    """The changes that would remove this fault, or none if it has no plain meaning."""
    path, value, wanted = tuple(error.absolute_path), error.instance, error.validator_value
    with contextlib.suppress(ValueError):
        if error.validator in ("enum", "const"):
            choices = wanted if error.validator == "enum" else [wanted]
            if (choice := converting.to_choice(choices, value)) is not value:
                return [(path, choice)]
    if converting.means_nothing(value) and path:
        if value is not None and validator.evolve(schema=error.schema).is_valid(None):
            return [(path, None)]
        return [(path, _LEAVE_OUT)] if isinstance(path[-1], str) else []
    if error.validator == "type" and path:
        for kind in wanted if isinstance(wanted, list) else [wanted]:
            with contextlib.suppress(ValueError):
                return [(path, converting.to_type(kind, value))]
    # Of a union, take the branch that needs the fewest changes.
    mended = [[_mend(fault, validator) for fault in faults] for faults in _branches(error)]
    whole = [[change for each in branch for change in each] for branch in mended if all(branch)]
    return min(whole, key=len, default=[])


def _branches(error: Any) -> list[list[Any]]:
    """For a union, the faults that each of its branches finds."""
    by_branch = groupby(error.context, key=lambda fault: fault.relative_schema_path[0])
    return [list(faults) for _, faults in by_branch]


def _apply(args: Any, path: Path, value: Any) -> None:
    for part in path[:-1]:
        args = args[part]
    if value is _LEAVE_OUT:
        del args[path[-1]]
    else:
        args[path[-1]] = converting.encodable_copy(value)


def _explain(error: Any) -> ArgumentError:
    path = tuple(error.absolute_path)
    # The branches that were meant: those of the value's type, and with the tag that it has.
    meant = [faults for faults in _branches(error) if not any(map(_rules_out, faults))]
    if meant:
        problems = dict.fromkeys(str(_explain(faults[0])) for faults in meant[:4])
        return ArgumentError(", or ".join(problems), path)
    if error.validator == "required":
        absent = [name for name in error.validator_value if name not in error.instance]
        return converting.missing(path, absent)
    tags = [fault for fault in error.context if fault.relative_path and _rules_out(fault)]
    if tags:
        schema = {"anyOf": [tag.schema for tag in tags]}
        return converting.wrong(tuple(tags[0].absolute_path), schema, tags[0].instance)
    if error.validator in ("type", "enum", "const") or error.context:
        return converting.wrong(path, error.schema, error.instance)
    return ArgumentError(f"in {converting.name_of(path)}, {clip(error.message, 300)}", path)


def _rules_out(fault: Any) -> bool:
    if not fault.relative_path:
        return fault.validator in ("type", "enum", "const")
    one_choice = fault.validator == "enum" and len(fault.validator_value) == 1
    return len(fault.relative_path) == 1 and (fault.validator == "const" or one_choice)
