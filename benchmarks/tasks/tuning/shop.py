"""The tools of an invented web shop. Its ids are texts, and its results are whole records."""

from agent import ToolError, tool

CUSTOMERS = {
    "C-204": {"name": "Tove Ekdal", "city": "Bergen"},
    "C-377": {"name": "Marco Belli", "city": "Parma"},
}
ORDERS = {
    "O-7731": {"customer": "C-204", "sku": "CH-12", "status": "sent", "parcel_id": "P-90"},
    "O-7802": {"customer": "C-377", "sku": "LA-55", "status": "packing", "parcel_id": None},
}
PRODUCTS = {
    "CH-12": {"name": "office chair", "price": 129, "stock": 7},
    "LA-55": {"name": "desk lamp", "price": 35, "stock": 44},
}


def _row(table, id):
    if id not in table:
        raise ToolError(f"{id} was not found.")
    return table[id]


@tool
def search_customers(query: str) -> list:
    """Search the customers by name."""
    return [id for id, row in CUSTOMERS.items() if query.lower() in row["name"].lower()]


@tool
def customer_profile(customer_id: str) -> dict:
    """A customer's name and city."""
    return _row(CUSTOMERS, customer_id)


@tool
def orders_of(customer_id: str) -> list:
    """The orders that a customer has placed."""
    _row(CUSTOMERS, customer_id)
    return [id for id, row in ORDERS.items() if row["customer"] == customer_id]


@tool
def order_details(order_id: str) -> dict:
    """The product, status and parcel of an order."""
    return _row(ORDERS, order_id)


@tool
def track_parcel(parcel_id: str) -> str:
    """The carrier of a parcel, and where it is."""
    return _row({"P-90": "Nordpost, at the depot in Oslo"}, parcel_id)


@tool
def list_products() -> dict:
    """The SKU and name of every product."""
    return {sku: row["name"] for sku, row in PRODUCTS.items()}


@tool
def product_details(sku: str) -> dict:
    """A product's price and stock."""
    return _row(PRODUCTS, sku)
