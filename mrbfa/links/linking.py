"""The entry point for linking one relation."""

from pkgutil import resolve_name

from mrbfa.core.progress import ProgressCallback, ignore_progress
from mrbfa.links.model import Endpoint, LinkResult, LinkSettings, RelationInput
from mrbfa.links.rules.registry import LinkRule


def link_factors(
    relation: RelationInput,
    source: Endpoint,
    target: Endpoint,
    settings: LinkSettings,
    *,
    progress: ProgressCallback = ignore_progress,
) -> LinkResult:
    """Link the factors of `source` to those of `target` along `relation`, under `settings`.

    Raises:
        DiagnosticError: There are too many factor pairs, or the rule cannot test any of them.
    """
    rule: LinkRule = resolve_name(settings.rule.import_path)
    return rule(relation, source, target, settings, progress)
