"""SQL, the same on both databases, for texts that are lists with semicolons."""


def delimited(expression: str) -> str:
    """Return SQL that writes such a list as `;a;b;`, and any other text as empty.

    It drops one space at most on each side of a semicolon.
    """
    return f"""CASE WHEN replace({expression}, ';', '') = {expression} THEN ''
        ELSE replace(replace(';' || {expression} || ';', '; ', ';'), ' ;', ';') END"""
