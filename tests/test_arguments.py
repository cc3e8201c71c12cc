"""Arguments against schemas that others wrote, such as an MCP server's."""

import contextlib
import copy
import random
from typing import Literal, TypedDict

import jsonschema
import pytest

from agent import tool
from agent.calling.arguments import ArgumentError, check
from agent.calling.schema import cleaned

TEXT, NUMBER, NULL = {"type": "string"}, {"type": "number"}, {"type": "null"}


def record(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


CELL = {
    "oneOf": [
        record("kind", "value", kind={"const": "number"}, value=NUMBER),
        record("kind", "value", kind={"const": "postcode"}, value=TEXT),
    ]
}
BY_ONE_KEY = record("depot", depot=TEXT) | {
    "oneOf": [record("sku", sku=TEXT), record("ean", ean=NUMBER)]
}
TAGS = {"anyOf": [{"type": "array", "items": TEXT}, NULL]}
REFERRING = record(x={"$ref": "#/$defs/small"}) | {"$defs": {"small": {"maximum": 9}}}


@pytest.mark.parametrize(
    ("schema", "args"),
    [
        (record(x=CELL), {"x": {"kind": "postcode", "value": "00184"}}),
        (BY_ONE_KEY, {"depot": "a", "sku": "007"}),
        (record(x={"type": ["integer", "string"]}), {"x": "007"}),
        (record(x={"anyOf": [TEXT, NULL]}), {"x": "null"}),
        (record(x={"multipleOf": 0.01}), {"x": 19.99}),
        (record(x={"pattern": r"^\p{L}+$"}), {"x": "é"}),
        (record(x={"type": "array", "items": [TEXT, NUMBER]}), {"x": ["1", 2]}),
        (record(x={"$ref": "https://example.invalid/x.json"}), {"x": 1}),
        (record(x={"type": "made-up"}), {"x": 1}),
        (record(x=TEXT) | {"patternProperties": {"^y": NUMBER}}, {"y1": 1}),
    ],
)
def test_what_is_valid_is_not_changed(schema, args):
    assert repr(check(schema, copy.deepcopy(args))) == repr(args)


@pytest.mark.parametrize(
    ("schema", "given", "meant"),
    [
        (CELL, {"kind": "number", "value": "42"}, {"kind": "number", "value": 42}),
        (CELL, '{"kind": "POSTCODE", "value": 184}', {"kind": "postcode", "value": "184"}),
        (record("city", city=TEXT, floor=TEXT), {"city": "A", "floor": None}, {"city": "A"}),
        (record(floor=NUMBER), {"floor": "null"}, {}),
        (TAGS, "null", None),
        (TAGS, "rye", ["rye"]),
        (record(day=TEXT | {"pattern": "^2"}), {"day": "None"}, {}),
        ({"anyOf": [TEXT | {"minLength": 3}, NUMBER]}, "5", 5),
        ({"allOf": [record(n=NUMBER), record(t=TEXT)]}, {"n": "1", "t": 1}, {"n": 1, "t": "1"}),
        ({"type": "array", "items": [TEXT, NUMBER]}, '[1, "2"]', ["1", 2]),
    ],
)
def test_only_what_is_invalid_is_converted(schema, given, meant):
    args = {"x": given}
    before = copy.deepcopy(args)
    assert (repr(check(record(x=schema), args)), args) == (repr({"x": meant}), before)


@pytest.mark.parametrize(
    ("schema", "args", "message"),
    [
        (record(x={"maximum": 9}), {"x": 10}, "in 'x', 10 is greater than the maximum of 9"),
        (record(x={"const": "a"}), {"x": "b"}, "'x' must be \"a\""),
        (REFERRING, {"x": 10}, "in 'x', 10 is greater than the maximum of 9"),
        (record(x=CELL), {"x": {"kind": "number", "value": "?"}}, "'x.value' must be number"),
        (
            record(x=CELL),
            {"x": {"kind": "day", "value": 1}},
            ''''x.kind' must be "number" or "postcode"''',
        ),
        (record(x=TAGS), {"x": ["a", None]}, "'x[1]' must be string"),
        (record(x=record("y", y=TEXT)), {"x": {"y": None}}, "'x.y' must be string"),
        (BY_ONE_KEY, {"depot": "a"}, "'sku' must be given, or 'ean' must be given"),
        (
            record(x={"anyOf": [TEXT | {"maxLength": 1}, NULL]}),
            {"x": "ab"},
            "in 'x', 'ab' is too long",
        ),
        (BY_ONE_KEY, {"depot": "a", "skew": "b"}, "there is no parameter 'skew'"),
    ],
)
def test_an_error_names_the_field(schema, args, message):
    with pytest.raises(ArgumentError) as raised:
        check(schema, args)
    assert str(raised.value) == message


class Address(TypedDict, total=False):
    kind: Literal["home", "work"]
    floor: int


@tool
def deliver(codes: list[int] | list[str] | None = None, to: Address | str = "", n: int = 1): ...


def test_a_signatures_schema_follows_the_same_rules():
    args = {"codes": ["00184"], "to": {"floor": None}, "n": "None"}
    assert check(deliver.parameters, args) == {"codes": ["00184"], "to": {}}
    assert check(deliver.parameters, {"codes": "null"}) == {"codes": None}
    with pytest.raises(ArgumentError, match=r"'to\.floor' must be integer"):
        check(deliver.parameters, {"to": {"floor": "top"}})


@pytest.mark.parametrize("schema", [deliver.parameters, record(codes=CELL, to=TAGS, n=NUMBER)])
def test_any_arguments_come_out_valid_or_refused_and_valid_ones_unchanged(schema):
    chance, valid = random.Random(14), jsonschema.Draft202012Validator(schema).is_valid
    scalars = [None, True, 0, 7, 2.5, "007", "null", "home", "WORK", "number", "[1]", "{}", ""]

    def value(depth):
        kind = chance.randrange(4 if depth else 2)
        if kind < 2:
            return chance.choice(scalars)
        if kind == 2:
            return [value(depth - 1) for _ in range(chance.randrange(3))]
        return {k: value(depth - 1) for k in chance.sample(["kind", "floor", "value"], 2)}

    outcomes = set()
    for _ in range(600):
        args = {name: value(2) for name in ("codes", "to", "n") if chance.random() < 0.5}
        try:
            checked = check(schema, copy.deepcopy(args))
        except ArgumentError:
            assert not valid(args)
            outcomes.add("refused")
        else:
            assert valid(checked) and (not valid(args) or repr(checked) == repr(args))
            outcomes.add("kept" if valid(args) else "converted")
    assert len(outcomes) == 3


def test_any_schema_comes_out_well_formed_and_can_be_checked_against():
    chance, draft = random.Random(3), jsonschema.Draft202012Validator
    keywords = [key for key in draft.VALIDATORS if key != "pattern"] + ["x-own", "description"]
    scalars = [None, True, False, -1, 0, 2.5, "array", "object", "float", "#", "#/items", "a"]

    def value(depth):
        kind = chance.randrange(4 if depth else 1)
        if kind == 1:
            return [value(depth - 1) for _ in range(chance.randrange(3))]
        return schema(depth - 1) if kind else chance.choice(scalars)

    def schema(depth):
        return {key: value(depth) for key in chance.sample(keywords, 4)}

    for _ in range(200):
        tidy = cleaned(schema(2))
        draft.check_schema(tidy, format_checker=None)
        assert cleaned(tidy) == tidy
        with contextlib.suppress(ArgumentError):
            check(record(x=tidy), {"x": value(2)})
