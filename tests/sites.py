"""Look over a folder of HTML pages."""

import re


def broken_links(folder):
    """Each link or image that leads to no file in the folder, or to no anchor in that file."""
    broken = []
    for page in folder.rglob("*.html"):
        for target in re.findall(r'(?:href|src)="([^"]*)"', page.read_text(encoding="utf-8")):
            name, _, anchor = target.partition("#")
            path = (page.parent / name).resolve() if name else page.resolve()
            inside = path.is_file() and path.is_relative_to(folder.resolve())
            if not inside or (anchor and f'id="{anchor}"' not in path.read_text(encoding="utf-8")):
                broken.append(f"{page.name}: {target}")
    return broken
