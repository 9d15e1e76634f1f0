"""MkDocs hooks: bring the repository's top-level pages into the site, and write the command line's reference."""

import re
from pathlib import Path

import typer
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

import medalbench
from medalbench.cli import COMMANDS
from medalbench.cli.app import load_command

REPOSITORY = Path(__file__).parents[1]
TOP_LEVEL_PAGES = {"README.md": "index.md", "CONTRIBUTING.md": "contributing.md", "CHANGELOG.md": "changelog.md"}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for source, page in TOP_LEVEL_PAGES.items():
        files.append(File.generated(config, page, content=(REPOSITORY / source).read_text().replace("](docs/", "](")))
    files.append(File.generated(config, "LICENSE.txt", abs_src_path=str(REPOSITORY / "LICENSE")))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    for source, page in (TOP_LEVEL_PAGES | {"LICENSE": "LICENSE.txt"}).items():
        markdown = re.sub(rf"\]\((\.\./)?{re.escape(source)}", f"]({page}", markdown)
    if "<!-- commands -->" in markdown:
        markdown = markdown.replace("<!-- commands -->", command_reference())
    # mkdocstrings cannot see the `__all__` that lazy_loader makes.
    return markdown.replace("::: medalbench\n", f"::: medalbench\n    options: {{members: {medalbench.__all__}}}\n")


def command_reference() -> str:
    sections = []
    for group, names in COMMANDS.items():
        sections.append(f"## {group}")
        for name in names:
            command = typer.main.get_command(load_command(name))
            context = typer.Context(command, info_name=f"medalbench {name}", terminal_width=100)
            sections.append(f"### {name}\n\n```text\n{command.get_help(context)}\n```")
    return "\n\n".join(sections)
