"""The colours of the app and of the browser page."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Colours:
    dark: bool
    background: str
    surface: str  # bars and dialogs
    text: str
    quiet: str  # less important text
    line: str  # borders
    accent: str
    kinds: dict[str, str]  # the colour of each kind of card, such as "thought"
    tint: float  # the share of a card's colour that is mixed into its background
    grey_tints: bool = False  # tint with grey instead, for terminals with 256 colours

    def tinted(self, kind: str, strength: float) -> str:
        """The background, with some of this kind's colour blended into it."""
        colour, share = self.kinds[kind], self.tint * strength
        if self.grey_tints:
            colour, share = "#ffffff" if self.dark else "#000000", share * 0.55
        pairs = zip(bytes.fromhex(colour[1:]), bytes.fromhex(self.background[1:]), strict=True)
        return "#" + bytes(round(own * share + back * (1 - share)) for own, back in pairs).hex()


def _kinds(*colours: str) -> dict[str, str]:
    kinds = "task thought action observation failure repair answer stopped notice"
    return dict(zip(kinds.split(), colours, strict=True))


# fmt: off
THEMES = {
    "dark": Colours(
        True, "#14161b", "#1f232b", "#e2e5ea", "#9199a6", "#454c59", "#6cb6ff",
        _kinds("#e2e5ea", "#c3a6ff", "#6cb6ff", "#5fd7c0", "#ff7b7b", "#ffaf5f", "#87e07f",
               "#f2cf66", "#9199a6"),
        0.08,
    ),
    "light": Colours(
        False, "#fcfcfa", "#eeeeea", "#22262d", "#626a76", "#b4b9c2", "#0b62c4",
        _kinds("#22262d", "#7340c8", "#0b62c4", "#00756a", "#c62828", "#a84f00", "#1d7a2c",
               "#866400", "#626a76"),
        0.07,
    ),
    "presenter": Colours(
        False, "#ffffff", "#eeeeee", "#000000", "#3a3a3a", "#3a3a3a", "#0038b8",
        _kinds("#000000", "#5a00a8", "#0038b8", "#005a50", "#a80000", "#853c00", "#005f00",
               "#5f4700", "#3a3a3a"),
        0.09,
    ),
}
# fmt: on
