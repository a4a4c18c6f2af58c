"""The report: one HTML file that needs nothing else."""

from mrbfa.export.registry import get_export_file_names
from mrbfa.narrative.alerts import label_data_loss
from mrbfa.narrative.data_loss import describe_data_loss
from mrbfa.narrative.findings import explain_chance
from mrbfa.narrative.methods import describe_methods
from mrbfa.narrative.summaries import describe_caveats
from mrbfa.report.anonymous import anonymize
from mrbfa.report.figures.schema import draw_schema
from mrbfa.report.headlines import FIRST_HEADLINE_COUNT, make_headlines
from mrbfa.report.inputs import describe_ledgers, format_spec
from mrbfa.report.payload.builder import build_payload
from mrbfa.report.routes import DATA_LOSS_ROUTE
from mrbfa.report.sections import make_sections
from mrbfa.report.selection import PageSelection
from mrbfa.report.templating import read_assets, render_template
from mrbfa.results.model import Analysis
from mrbfa.results.provenance import dump_spec

MAX_BYTES = 4_900_000
FIRST_LOSS_COUNT = 3  # the others are collapsed
MAX_TABLE_ROWS, MAX_PAGE_ROWS = 500, 2000


def render_report(analysis: Analysis) -> str:
    """Return the HTML report of `analysis`. Equal analyses give equal text."""
    spec = dump_spec(analysis.spec)
    if not analysis.spec.report.names:
        analysis, spec = anonymize(analysis, spec)
    spec_text = format_spec(spec)
    section_count = len(analysis.tables) + len(analysis.relations) + len(analysis.joins)
    row_limit = min(MAX_TABLE_ROWS, -(-MAX_PAGE_ROWS // section_count))
    page = _render_page(analysis, spec_text, row_limit)
    while len(page.encode()) > MAX_BYTES and (row_limit := row_limit // 3):  # very long names
        page = _render_page(analysis, spec_text, row_limit)
    return page


def _render_page(analysis: Analysis, spec_text: str, row_limit: int) -> str:
    selection = PageSelection(analysis, row_limit)
    methods_text, references = describe_methods(analysis)
    body = render_template(
        "body.html",
        analysis=analysis,
        headlines=make_headlines(analysis, selection),
        chance_note=explain_chance(analysis),
        finding_count=sum(not finding.is_duplicate for finding in analysis.findings),
        first_count=FIRST_HEADLINE_COUNT,
        losses=list(dict.fromkeys(map(describe_data_loss, selection.losses))),
        loss_label=next(map(label_data_loss, selection.losses), ""),
        loss_route=DATA_LOSS_ROUTE,
        first_loss_count=FIRST_LOSS_COUNT,
        caveats=describe_caveats(analysis),
        schema=draw_schema(analysis),
        sections=make_sections(analysis, selection),
        ledgers=describe_ledgers(analysis),
        spec=spec_text,
        export_files=get_export_file_names(analysis.spec),
        methods_text=methods_text,
        references=references,
    )
    parts = {
        "title": analysis.title,
        "body": body,
        "style": read_assets("css"),
        "script": read_assets("js"),
    }
    byte_limit = MAX_BYTES - len(render_template("page.html", payload="", **parts).encode())
    payload = build_payload(analysis, selection, byte_limit)
    return str(render_template("page.html", payload=payload, **parts))
