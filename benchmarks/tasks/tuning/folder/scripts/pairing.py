def pair_players(players):
    """Pair the strongest with the weakest."""
    half = len(players) // 2
    return list(zip(players[:half], reversed(players[half:]), strict=False))
