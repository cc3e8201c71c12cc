"""The tools of an invented depot: several parameters, none, and one that always fails."""

from typing import Literal

from agent import ToolError, tool

STOCK = {
    ("bolt", "north"): 412,
    ("bolt", "south"): 95,
    ("hinge", "north"): 68,
    ("hinge", "south"): 230,
}
ORDERS = {
    1041: ("Priya Nair", "shipped"),
    1042: ("Tom Weller", "delayed"),
    1043: ("Ana Ruiz", "packed"),
}
PHONES = {
    "priya nair": "555-0141",
    "tom weller": "555-0178",
    "ana ruiz": "555-0163",
    "lena brandt": "555-0119",
}
METRES = {"km": 1000, "miles": 1609.344, "feet": 0.3048, "metres": 1}
Unit = Literal["km", "miles", "feet", "metres"]


@tool
def stock_level(item: str, warehouse: Literal["north", "south"]) -> str:
    """Tell how many of an item a warehouse holds."""
    count = STOCK.get((item.lower().removesuffix("s"), warehouse))
    if count is None:
        raise ToolError(f"there is no item {item!r}.")
    return f"{count} in stock"


@tool
def order_details(order_id: int) -> str:
    """Give the customer and the status of an order."""
    if order_id not in ORDERS:
        raise ToolError(f"there is no order {order_id}.")
    return "customer: {}, status: {}".format(*ORDERS[order_id])


@tool
def phone_number(name: str) -> str:
    """Find a person's phone number by their full name."""
    if name.lower() not in PHONES:
        raise ToolError(f"nobody is called {name!r}.")
    return PHONES[name.lower()]


@tool
def convert_length(value: float, from_unit: Unit, to_unit: Unit) -> float:
    """Convert a length from one unit to another."""
    return round(value * METRES[from_unit] / METRES[to_unit], 1)


@tool
def shipping_price(weight_kg: float, country: str, express: bool = False) -> str:
    """Give the price of sending a parcel."""
    return f"{(weight_kg * 3 + len(country)) * (2 if express else 1):g} euros"


@tool
def manager_on_duty() -> str:
    """Tell who the manager on duty is."""
    return "Lena Brandt"


@tool
def freezer_temperature() -> str:
    """Read the temperature of the freezer."""
    raise ToolError("the sensor does not respond.")


TOOLS = [
    stock_level,
    order_details,
    phone_number,
    convert_length,
    shipping_price,
    manager_on_duty,
    freezer_temperature,
]
