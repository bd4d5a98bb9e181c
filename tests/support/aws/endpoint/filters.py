"""EC2's filters, for the replies that the endpoint writes itself."""

from fnmatch import fnmatchcase

from .wire import Violation


def tags_of(item):
    return {tag["Key"]: tag.get("Value", "") for tag in item.get("Tags", [])}


def select(items, parameters, fields):
    """The items that pass every filter. `fields` maps a filter's name to a dotted path."""
    for entry in parameters.get("Filters", []):
        name, patterns = entry["Name"], entry["Values"]
        if name not in fields and name != "tag-key" and not name.startswith("tag:"):
            raise Violation(f"unknown filter {name}")
        items = [
            item
            for item in items
            if any(fnmatchcase(v, p) for v in _values(item, name, fields) for p in patterns)
        ]
    return items


def _values(item, name, fields):
    if name not in fields:
        tags = tags_of(item)
        return list(tags) if name == "tag-key" else [v for k, v in tags.items() if k == name[4:]]
    values = [item]
    for step in fields[name].split("."):
        found = [value[step] for value in values if step in value]
        values = [one for value in found for one in (value if isinstance(value, list) else [value])]
    return values


def having(items, field, wanted):
    """The items whose `field` is among `wanted`, or all if that is None."""
    return [item for item in items if wanted is None or item[field] in wanted]
