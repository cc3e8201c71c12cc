"""The tools of an invented animal clinic. Nearly all take an id, which another has to give."""

from agent import ToolError, tool

PETS = {
    1: {"name": "Mango", "species": "parrot", "kg": 0.4, "owner": 58, "vet": 2, "drugs": [71]},
    6: {"name": "Biscuit", "species": "dog", "kg": 31.5, "owner": 52, "vet": 3, "drugs": []},
    9: {"name": "Pickle", "species": "rabbit", "kg": 2.2, "owner": 52, "vet": 2, "drugs": [74]},
}
OWNERS = {
    52: {"name": "Hanna Weiss", "email": "hanna@weiss.example"},
    58: {"name": "Tariq Bloom", "email": "tariq@post.example"},
}
VETS = {2: {"name": "Dr Lindqvist", "room": "B7"}, 3: {"name": "Dr Adeyemi", "room": "A2"}}
DRUGS = {71: {"name": "Furonex", "dose": "40 mg a day"}, 74: {"name": "Calmivet", "dose": "5 ml"}}


def _row(table, id):
    if id not in table:
        raise ToolError(f"no entry has the id {id}.")
    return table[id]


def _named(table, name):
    return [
        {"id": id, "name": r["name"]}
        for id, r in table.items()
        if name.lower() in r["name"].lower()
    ]


@tool
def pet_species(pet_id: int) -> str:
    """Return the species of a pet."""
    return _row(PETS, pet_id)["species"]


@tool
def pet_weight(pet_id: int) -> float:
    """Return the weight of a pet in kilograms."""
    return _row(PETS, pet_id)["kg"]


@tool
def pet_owner(pet_id: int) -> int:
    """Return the id of a pet's owner."""
    return _row(PETS, pet_id)["owner"]


@tool
def pet_vet(pet_id: int) -> int:
    """Return the id of the vet who looks after a pet."""
    return _row(PETS, pet_id)["vet"]


@tool
def pet_medicines(pet_id: int) -> list:
    """Return the ids of the medicines that a pet takes."""
    return _row(PETS, pet_id)["drugs"]


@tool
def lookup_pet(name: str) -> list:
    """Look pets up by name."""
    return _named(PETS, name)


@tool
def owner_name(owner_id: int) -> str:
    """Return an owner's name."""
    return _row(OWNERS, owner_id)["name"]


@tool
def owner_email(owner_id: int) -> str:
    """Return an owner's email address."""
    return _row(OWNERS, owner_id)["email"]


@tool
def lookup_owner(name: str) -> list:
    """Look owners up by name."""
    return _named(OWNERS, name)


@tool
def vet_name(vet_id: int) -> str:
    """Return a vet's name."""
    return _row(VETS, vet_id)["name"]


@tool
def vet_room(vet_id: int) -> str:
    """Return the room in which a vet works."""
    return _row(VETS, vet_id)["room"]


@tool
def vet_on_duty() -> int:
    """Return the id of the vet who is on duty."""
    return 2


@tool
def medicine_name(medicine_id: int) -> str:
    """Return a medicine's name."""
    return _row(DRUGS, medicine_id)["name"]


@tool
def medicine_dose(medicine_id: int) -> str:
    """Return a medicine's dose."""
    return _row(DRUGS, medicine_id)["dose"]


@tool
def lookup_medicine(name: str) -> list:
    """Look medicines up by name."""
    return _named(DRUGS, name)
