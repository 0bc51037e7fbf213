"""A table of text as Markdown or LaTeX, in which a user's names stay text."""

import re

Table = list[list[str]]
"""The first row is the header."""

# An underscore within a word, and a < before a digit, mean nothing to Markdown.
_MARKDOWN_SIGNS = re.compile(r"[\\|*`\[\]~$&^@]|<(?!\d)|(?<![^\W_])_|_(?![^\W_])")
_LATEX_SIGNS = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*-"},  # Or they join the row's end, or each other.
    **{sign: f"${sign}$" for sign in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "±": r"$\pm$",
}
LATEX_PREAMBLE = (
    "% Needs \\usepackage{booktabs,graphicx}. Names outside the Latin alphabet need XeLaTeX or\n"
    "% LuaLaTeX, and a font that has them.\n"
)


def markdown_table(table: Table) -> str:
    """Aligned, so that it also reads well in a terminal."""
    cells = [list(map(markdown_text, row)) for row in table]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    rows = [cells[0], ["-" * width for width in widths], *cells[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths, strict=True))} |" for row in rows)


def markdown_text(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", " ".join(text.split()))


def latex_table(table: Table, caption: str) -> str:
    """A float across the page, shrunk if it is wider than that."""
    header, *rows = (" & ".join(map(latex_text, row)) + r" \\" for row in table)
    return "\n".join(
        [
            r"\begin{table*}",
            r"\centering\small\setlength{\tabcolsep}{3pt}",
            f"\\caption{{{latex_text(caption)}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            f"\\begin{{tabular}}{{l{'r' * (len(table[0]) - 1)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table*}",
        ]
    )


def latex_text(text: str) -> str:
    escaped = "".join(_LATEX_SIGNS.get(sign, sign) for sign in " ".join(text.split()))
    escaped = re.sub(r"(?<![^\s(])\{-\}(?=\d)", "$-$", escaped)
    return re.sub(r"\{-\}(?!\{-\})", "-", escaped)
