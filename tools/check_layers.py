"""Checks that each folder under src/ includes only the layers beneath it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# A folder may also use whatever these use.
USES = {
    "base": (),
    "model": ("base",),
    "state": ("model",),
    "fit": ("state",),
    "solve": ("fit",),
    "codec": ("model",),
    "catalog": ("codec",),
    "net": ("base",),
    "kube": ("net", "codec"),
    "sync": ("kube", "state", "catalog"),
    "cloud": ("kube", "catalog"),
    "control": ("sync", "solve", "cloud"),
    "report": ("solve", "codec"),
    "view": ("report", "sync"),
    "cli": ("control", "view"),
}
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)[">]')


def reachable(layer: str) -> set[str]:
    return {layer}.union(*map(reachable, USES[layer]))


def objection(source: PurePosixPath, header: PurePosixPath) -> str | None:
    """Why `source` may not include `header`, if it may not. Both are relative to src/."""
    layer, used = source.parts[0], header.parts[0]
    if used not in USES or ".." in header.parts:
        return 'write it as "folder/file.h", from src/'
    if used not in reachable(layer):
        return f"{layer} may not use {used}"
    if used == "cloud" and len(header.parts) > 2 and layer not in ("cloud", "cli"):
        return f"{layer} may use the cloud's interface, but no provider"
    return None


def violations(root: Path) -> Iterator[str]:
    for path in sorted(root.rglob("*")):
        if path.suffix not in (".c", ".cpp", ".h"):
            continue
        source = PurePosixPath(path.relative_to(root))
        if source.parts[0] not in USES:
            yield f"{path}: belongs to no layer; add its folder to tools/check_layers.py"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            match = INCLUDE.match(line)
            # Angle brackets reach src/ too, but <net/if.h> is the system's.
            if not match or (match[1] == "<" and not (root / match[2]).is_file()):
                continue
            if reason := objection(source, PurePosixPath(match[2])):
                yield f"{path}:{number}: includes {match[2]}: {reason}"


def main() -> None:
    if found := list(violations(Path("src"))):
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
