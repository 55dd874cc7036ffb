"""Values as a person reads them. What the data holds cannot drive a terminal."""

MOST_ROWS = 1000  # of a table
FIGURES = {b"holds": b"figures"}  # the metadata of a text column that is laid out like numbers


def printable(text: str) -> str:
    """Control and invisible characters, such as ESC or a direction override, spelled as escapes."""
    if text.isprintable():
        return text
    return "".join(
        sign if sign.isprintable() or sign == "\u3000" else repr(sign)[1:-1] for sign in text
    )


def quantity(value: float) -> str:
    if isinstance(value, int) or (1e5 <= abs(value) < 1e15):
        return f"{round(value):,}"
    return f"{value:,.6g}"
