"""The command and API references are made from the code. UPDATE_PAGES=1 writes them."""

import inspect
import os
import re
from pathlib import Path

import pytest
import typer

import kernlim
from kernlim.cli import build_app

DOCS = Path(__file__).parent.parent / "docs"
MARK = "<!-- The rest is generated from the code by tests/test_manual.py. -->\n"


def cell(text):
    return " ".join(str(text or "").split()).replace("|", "\\|")


def commands():
    for name, command in typer.main.get_command(build_app()).commands.items():
        yield from ["", f"## kernlim {name}", "", cell(command.help), ""]
        yield from ["| Argument | Meaning | Default |", "|---|---|---|"]
        for parameter in command.params:
            flags = [flag for flag in parameter.opts + parameter.secondary_opts if flag[0] == "-"]
            usage = " ".join(filter(None, [", ".join(flags), parameter.metavar])) or parameter.name
            default = "required" if parameter.required else parameter.default
            shown = "" if default is None or default is False else default
            yield f"| `{cell(usage)}` | {cell(parameter.help)} | {shown} |"


def summary(thing):
    return cell((inspect.getdoc(thing) or "").split("\n\n")[0])


def parameters(thing):
    """The signature without its types."""
    found = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(thing).parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(found))


def api():
    things = {name: getattr(kernlim, name) for name in sorted(kernlim.__all__, key=str.lower)}
    errors = {n: t for n, t in things.items() if inspect.isclass(t) and issubclass(t, Exception)}
    for name, thing in things.items():
        if name in errors:
            continue
        yield from ["", f"## {name}", "", f"`{name}{parameters(thing)}`", "", summary(thing)]
        owners = getattr(thing, "__mro__", ())
        parents = [owner for owner in owners[1:] if owner in things.values()]
        yield from (f"\nIt is a kind of `{parent.__name__}`." for parent in parents)
        members = {
            key: member
            for owner in reversed(owners)
            if owner.__module__.startswith("kernlim")
            and not any(issubclass(parent, owner) for parent in parents)
            for key, member in vars(owner).items()
            if not re.match(r"_|set_\w+_request", key) and member.__doc__
            if inspect.isroutine(member) or isinstance(member, property)
        }
        if members:
            yield from ["", "| Member | Meaning |", "|---|---|"]
        for key, member in members.items():
            call = parameters(getattr(thing, key)) if callable(getattr(thing, key)) else ""
            yield f"| `{key}{call}` | {summary(member)} |"
    yield from ["", "## Errors", "", "| Class | Meaning |", "|---|---|"]
    yield from (f"| `{name}` | {summary(error)} |" for name, error in errors.items())


@pytest.mark.parametrize("lines", [commands, api])
def test_the_reference_is_that_of_the_code(lines):
    page = DOCS / f"{lines.__name__}.md"
    text = page.read_text(encoding="utf-8")
    current = text[: text.index(MARK)] + MARK + "\n".join(lines()) + "\n"
    if os.environ.get("UPDATE_PAGES"):
        page.write_text(current, encoding="utf-8")
    else:
        assert current == text


def test_the_readme_lists_every_page():
    readme = (DOCS.parent / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in DOCS.glob("*.md") if f"docs/{page.name}" not in readme] == []


PUBLIC = {
    name: thing
    for name in kernlim.__all__
    if not (inspect.isclass(thing := getattr(kernlim, name)) and issubclass(thing, Exception))
}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_documents_its_parameters_and_result(name):
    thing = PUBLIC[name]
    text = inspect.getdoc(thing)
    sections = re.findall(r"^(\w+)\n-+$", text, re.MULTILINE)
    heads = re.findall(r"^(\S.*?)(?: : .*)?$", text[text.index("\n---") :], re.MULTILINE)
    documented = {word.strip("*") for head in heads for word in head.split(", ")}
    # Users never construct the limits: flat_limit does.
    internal = {"unlimited", "mantissa"} if name in ("FlatLimit", "ConvexLimit") else set()
    assert set(inspect.signature(thing).parameters) - documented - internal == set()
    assert inspect.isclass(thing) or {"Returns", "Raises"} & set(sections)


def test_what_an_estimator_answers_with_is_listed():
    text = "\n".join(api())
    assert all(f"| `{name}(X" in text for name in ("predict", "transform", "decision_function"))


def test_the_architecture_names_files_that_exist():
    text = (DOCS / "architecture.md").read_text(encoding="utf-8")
    paths = re.findall(r"`(\w+/[\w/.]*)`", text)
    roots = DOCS.parent, Path(kernlim.__file__).parent
    assert len(paths) > 30
    assert [path for path in paths if not any((root / path).exists() for root in roots)] == []
