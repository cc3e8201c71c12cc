from typing import Annotated, Literal, TypedDict

import pytest

from agent import ToolRegistry, tool
from agent.calling.arguments import ArgumentError, check


@tool
def book(
    room: str,
    nights: int,
    price: float = 9.5,
    paid: bool = False,
    guests: list[str] | None = None,
    extras: dict[str, int] | None = None,
    bed: Literal["single", "double"] = "single",
    note: Annotated[str, "For the desk."] = "",
) -> str:
    """Book a room.

    Args:
        room: Its name,
            as on the door.
        nights (int): How long.
    """
    return room


def test_the_schema_comes_from_the_signature_and_the_docstring():
    properties = book.parameters["properties"]
    assert (book.name, book.description) == ("book", "Book a room.")
    assert book.parameters["required"] == ["room", "nights"]
    assert properties["room"] == {"type": "string", "description": "Its name, as on the door."}
    assert properties["nights"] == {"type": "integer", "description": "How long."}
    assert properties["price"] == {"type": "number", "default": 9.5}
    assert properties["guests"]["anyOf"][0] == {"type": "array", "items": {"type": "string"}}
    assert properties["bed"]["enum"] == ["single", "double"]
    assert properties["note"]["description"] == "For the desk."
    assert book("attic", 1) == "attic"


@pytest.mark.parametrize(
    "doc", [":param size: How big.", "Parameters\n----------\nsize : int\n    How big."]
)
def test_sphinx_and_numpy_docstrings(doc):
    def grow(size: int): ...

    grow.__doc__ = f"Grow.\n\n{doc}"
    assert tool(grow).description == "Grow."
    assert tool(grow).parameters["properties"]["size"]["description"] == "How big."


@pytest.mark.parametrize(
    ("name", "given", "meant"),
    [
        ("room", 12, "12"),
        ("nights", " 3 ", 3),
        ("nights", 3.0, 3),
        ("nights", "12345678901234567890", 12345678901234567890),
        ("price", "1.5", 1.5),
        ("paid", "False", False),
        ("guests", "Ada", ["Ada"]),
        ("guests", '["a", "b"]', ["a", "b"]),
        ("guests", None, None),
        ("extras", {"towel": "2"}, {"towel": 2}),
        ("bed", "DOUBLE", "double"),
    ],
)
def test_arguments_are_converted(name, given, meant):
    value = check(book.parameters, {"room": "a", "nights": 1, name: given})[name]
    assert (value, type(value)) == (meant, type(meant))


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("nights", 2.5),
        ("nights", True),
        ("nights", "many"),
        ("price", "nan"),
        ("paid", "maybe"),
        ("room", None),
        ("room", ["a"]),
        ("bed", "bunk"),
        ("extras", [1]),
        ("pool", 1),
    ],
)
def test_a_wrong_argument_is_named(name, given):
    with pytest.raises(ArgumentError, match=name):
        check(book.parameters, {"room": "a", "nights": 1, name: given})


def test_null_for_a_parameter_with_a_default_means_the_default():
    assert "price" not in check(book.parameters, {"room": "a", "nights": 1, "price": None})


def test_a_signature_that_no_model_can_call_fails_where_it_is_written():
    def odd(when: range): ...

    with pytest.raises(TypeError, match=r"'when'.*Use a type"):
        tool(odd)


def test_the_registry_refuses_duplicates_and_plain_functions():
    with pytest.raises(ValueError, match="Two tools are named 'book'"):
        ToolRegistry([book, book])
    with pytest.raises(TypeError, match="@tool"):
        ToolRegistry([len])


def test_a_typed_dict_has_its_fields_and_a_method_is_refused():
    class Point(TypedDict):
        x: int

    def move(to: Point): ...

    assert check(tool(move).parameters, {"to": {"x": "1"}}) == {"to": {"x": 1}}
    with pytest.raises(ArgumentError):
        check(tool(move).parameters, {"to": {}})
    with pytest.raises(TypeError, match="is a method"):
        tool(lambda self: None)
