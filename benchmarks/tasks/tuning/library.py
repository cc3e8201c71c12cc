"""The tools of an invented library. Nearly all take an id, which another tool has to give."""

from agent import ToolError, tool

MEMBERS = {
    1: {"name": "Ingrid", "phone": "555-0110", "branch": 2, "loans": [302]},
    14: {"name": "Felix", "phone": "555-0163", "branch": 1, "loans": [301]},
    27: {"name": "Noor", "phone": "555-0177", "branch": 1, "loans": [303]},
    33: {"name": "Anselm", "phone": "555-0142", "branch": 2, "loans": []},
}
BOOKS = {
    301: {"title": "The Glass Orchard", "author": "Imre Dahl", "pages": 264},
    302: {"title": "Salt Roads", "author": "Una Farrow", "pages": 190},
    303: {"title": "Winter Ledger", "author": "Petra Malan", "pages": 418},
}
BRANCHES = {
    1: {"name": "Riverside", "address": "9 Mill Lane", "closes": "20:00"},
    2: {"name": "Old Town", "address": "41 Abbey Street", "closes": "17:30"},
}


def _row(table, id):
    if id not in table:
        raise ToolError(f"there is no record {id}.")
    return table[id]


def _matches(table, field, text):
    return [
        {"id": id, field: r[field]} for id, r in table.items() if text.lower() in r[field].lower()
    ]


@tool
def get_member_name(member_id: int) -> str:
    """Get the name of the member with the given member ID."""
    return _row(MEMBERS, member_id)["name"]


@tool
def get_member_phone(member_id: int) -> str:
    """Get the phone number of the member with the given member ID."""
    return _row(MEMBERS, member_id)["phone"]


@tool
def get_member_branch(member_id: int) -> int:
    """Get the ID of the member's home branch."""
    return _row(MEMBERS, member_id)["branch"]


@tool
def get_member_loans(member_id: int) -> list:
    """Get the IDs of the books that the member has borrowed."""
    return _row(MEMBERS, member_id)["loans"]


@tool
def find_members(name: str) -> list:
    """Find members with the given name."""
    return _matches(MEMBERS, "name", name)


@tool
def get_current_member_id() -> int:
    """Get the ID of the member who is signed in."""
    return 33


@tool
def get_book_title(book_id: int) -> str:
    """Get the title of the book with the given book ID."""
    return _row(BOOKS, book_id)["title"]


@tool
def get_book_author(book_id: int) -> str:
    """Get the author of the book with the given book ID."""
    return _row(BOOKS, book_id)["author"]


@tool
def get_book_pages(book_id: int) -> int:
    """Get the number of pages of the book with the given book ID."""
    return _row(BOOKS, book_id)["pages"]


@tool
def find_books(title: str) -> list:
    """Find books with the given title."""
    return _matches(BOOKS, "title", title)


@tool
def get_branch_address(branch_id: int) -> str:
    """Get the address of the branch with the given branch ID."""
    return _row(BRANCHES, branch_id)["address"]


@tool
def get_closing_time(branch_id: int) -> str:
    """Get the time at which the branch with the given branch ID closes."""
    return _row(BRANCHES, branch_id)["closes"]


@tool
def find_branches(name: str) -> list:
    """Find branches with the given name."""
    return _matches(BRANCHES, "name", name)
