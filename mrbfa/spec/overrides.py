"""`--set KEY=VALUE`: changes to a spec's YAML tree for one run."""

from dataclasses import replace

from mrbfa.core.errors import MrbfaError, Problem, make_error
from mrbfa.core.redaction import mask_passwords
from mrbfa.spec.yaml_tree import YamlNode, parse_yaml

_INHERITED_SECTIONS = ("link", "factorize")


def apply_override(root: YamlNode, override: str) -> YamlNode:
    """Return a copy of `root` in which `override`, such as "link.alpha=0.6", is set.

    Raises:
        MrbfaError: If `override` is not KEY=VALUE, or its value is not valid YAML.
    """
    path, equals_sign, text = override.partition("=")
    location = f"--set {mask_passwords(override)}"
    if not (equals_sign and path):
        message = "`--set` needs KEY=VALUE, such as `link.alpha=0.6`."
        raise make_error("invalid_override", message, location)
    try:
        return _replace_node(root, path.split("."), _strip_positions(parse_yaml(text)), root)
    except MrbfaError as error:
        problems = (Problem(item.code, item.message, location) for item in error.problems)
        raise MrbfaError(*problems) from None


def _strip_positions(node: YamlNode) -> YamlNode:
    if isinstance(node.value, dict):
        return YamlNode({key: _strip_positions(child) for key, child in node.value.items()})
    if isinstance(node.value, list):
        return YamlNode([_strip_positions(child) for child in node.value])
    return YamlNode(node.value)


def _replace_node(node: YamlNode, path: list[str], value: YamlNode, root: YamlNode) -> YamlNode:
    """Return a copy, because an alias shares its node with the anchor."""
    if not path:
        return value
    # A key may itself contain dots, so the longest existing one wins.
    lengths = range(len(path), 1, -1)
    length = next((length for length in lengths if node.get_child(".".join(path[:length]))), 1)
    key = ".".join(path[:length])
    child = node.get_child(key)
    if isinstance(node.value, list):
        if child is None:
            message = f"The list has no entry '{key}'. Its entries are numbered from 0."
            raise make_error("invalid_override", message)
        entries = node.value.copy()
        entries[int(key)] = _replace_node(child, path[1:], value, root)
        return replace(node, value=entries)
    # Changing one key of an inherited section keeps its other keys.
    inherited = root.get_child(key) if key in _INHERITED_SECTIONS else None
    child = _replace_node(child or inherited or YamlNode(None), path[length:], value, root)
    return replace(node, value=(node.value if isinstance(node.value, dict) else {}) | {key: child})
