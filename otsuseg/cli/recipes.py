from dataclasses import asdict

import click

from otsuseg.cli.common import finish, json_option


@click.command("recipes")
@click.argument("name", required=False)
@json_option
def command(name: str | None, as_json: bool) -> None:
    """List the training recipes, or print one whole.

    \b
    Example:
      otsuseg recipes otsu-cnn > mine.toml
      otsuseg train cells/ --recipe mine.toml
    """
    from otsuseg.runs.catalogue import load_recipe
    from otsuseg.runs.settings import recipe_toml
    from otsuseg.workflows.recipes import recipes

    if name:
        recipe = load_recipe(name)
        finish(asdict(recipe), recipe_toml(recipe).rstrip(), as_json=as_json)
    else:
        listed = {key: recipe.description for key, recipe in recipes().items()}
        text = "\n".join(f"{key:<26}{description}" for key, description in listed.items())
        finish(listed, text, as_json=as_json)
