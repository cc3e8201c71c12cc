"""The tools of an invented server room, with texts as ids and parameters in camel case."""

from agent import ToolError, tool

HOSTS = {
    "h-17": {"name": "kestrel", "ip": "10.4.0.17", "memory_gb": 256, "siteId": "s-1"},
    "h-31": {"name": "merlin", "ip": "10.4.0.31", "memory_gb": 64, "siteId": "s-2"},
    "h-48": {"name": "osprey", "ip": "10.4.0.48", "memory_gb": 128, "siteId": "s-1"},
}
SERVICES = {
    "svc-3": {"name": "billing", "version": "4.2.7", "hostId": "h-17", "teamId": "t-9"},
    "svc-8": {"name": "search", "version": "1.9.0", "hostId": "h-31", "teamId": "t-5"},
}
TEAMS = {
    "t-5": {"name": "Platform", "on_call": "Yusuf Demir"},
    "t-9": {"name": "Payments", "on_call": "Clara Moen"},
}
SITES = {"s-1": "Porto", "s-2": "Tallinn"}


def _row(table, id):
    if id not in table:
        raise ToolError(f"404: {id}")
    return table[id]


def _names(table):
    return [{"id": id, "name": row["name"]} for id, row in table.items()]


@tool
def list_hosts() -> list:
    """List the hosts."""
    return _names(HOSTS)


@tool
def describe_host(hostId: str) -> dict:
    """Show a host's name, address, memory and site."""
    return _row(HOSTS, hostId)


@tool
def list_services() -> list:
    """List the services."""
    return _names(SERVICES)


@tool
def describe_service(serviceId: str) -> dict:
    """Show a service's version, host and owning team."""
    return _row(SERVICES, serviceId)


@tool
def list_teams() -> list:
    """List the teams."""
    return _names(TEAMS)


@tool
def who_is_on_call(teamId: str) -> str:
    """Name the person who is on call for a team."""
    return _row(TEAMS, teamId)["on_call"]


@tool
def site_city(siteId: str) -> str:
    """Name the city of a site."""
    return _row(SITES, siteId)


@tool
def latest_alert() -> dict:
    """Show the newest alert."""
    return {"text": "disk almost full", "hostId": "h-48"}
