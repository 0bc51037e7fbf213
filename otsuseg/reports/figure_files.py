"""Where plots are saved. A command claims these names before it loads Matplotlib."""

KINDS = ("svg", "pdf")


def figure_files(*names: str) -> list[str]:
    return [f"figures/{name}.{kind}" for name in names for kind in KINDS]
