"""Text from the data, made safe for a terminal."""


def printable(text: str) -> str:
    """Control and invisible characters, such as ESC or a direction override, spelled as escapes."""
    if text.isprintable():
        return text
    return "".join(
        sign if sign.isprintable() or sign == "\u3000" else repr(sign)[1:-1] for sign in text
    )
