"""The tools of an invented school. No prompt was chosen on these."""

from typing import Literal

from agent import ToolError, tool

GRADES = {("mira sand", "maths"): 83, ("mira sand", "art"): 57, ("jon petek", "maths"): 74}
CLASSES = {"7b": ("Edda Holm", 26), "8a": ("Luis Ferro", 31)}
ROOMS = {"edda holm": 214, "luis ferro": 108, "oona kivi": 301}


@tool
def get_grade(student: str, subject: Literal["maths", "art"]) -> str:
    """Return a student's latest grade in a subject."""
    if (student.lower(), subject) not in GRADES:
        raise ToolError(f"{student} has no grade in {subject}.")
    return f"{GRADES[student.lower(), subject]} points"


@tool
def describe_class(code: str) -> dict:
    """Return the teacher and the size of a class, such as 5c."""
    if code.lower() not in CLASSES:
        raise ToolError(f"there is no class {code}.")
    return dict(zip(("teacher", "pupils"), CLASSES[code.lower()], strict=True))


@tool
def find_office(person: str) -> str:
    """Look up the room in which a member of staff works."""
    if person.lower() not in ROOMS:
        raise ToolError(f"{person} is not on the staff.")
    return f"room {ROOMS[person.lower()]}"


@tool
def quote_trip(pupils: int, days: int, by_train: bool = False) -> str:
    """Work out what a school trip costs."""
    return f"{pupils * (days * 35 + 20 * by_train)} euros"


@tool
def get_principal() -> str:
    """Return the name of the school's principal."""
    return "Oona Kivi"


@tool
def fetch_menu() -> str:
    """Fetch today's lunch menu."""
    raise ToolError("the kitchen's server is down.")


TOOLS = [get_grade, describe_class, find_office, quote_trip, get_principal, fetch_menu]
