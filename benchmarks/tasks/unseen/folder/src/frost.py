LIMIT = -2


def needs_cover(degrees):
    return degrees <= LIMIT
