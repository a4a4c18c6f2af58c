"""The routes of the studio, and the conversion of errors to responses."""

import json
import logging
from collections.abc import Callable
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from mrbfa import report
from mrbfa.core.errors import MrbfaError, Problem, make_error
from mrbfa.core.paths import REPORT_FILE_NAME
from mrbfa.studio.security import RequestGuard
from mrbfa.studio.service import Command, StudioService
from mrbfa.studio.spec_session import describe_problems

logger = logging.getLogger(__name__)

_ASSETS_DIRECTORY = Path(__file__).parent / "assets"
_THEME_PATH = Path(report.__file__).parent / "assets" / "theme.css"

OPERATIONS: dict[str, Callable[[StudioService, Command], dict[str, Any]]] = {
    operation.__name__: operation
    for operation in (
        StudioService.add_files,
        StudioService.cancel_run,
        StudioService.check_data,
        StudioService.confirm_guesses,
        StudioService.copy_example,
        StudioService.count_matches,
        StudioService.create_plain_spec,
        StudioService.draft_spec,
        StudioService.get_results,
        StudioService.get_schema,
        StudioService.get_state,
        StudioService.list_files,
        StudioService.list_sheets,
        StudioService.preview_source,
        StudioService.save_copy,
        StudioService.save_text,
        StudioService.set_values,
        StudioService.start_run,
        StudioService.step_history,
    )
}

# The report is a file in the user's directory, so it gets an origin of its own and no network.
_REPORT_POLICY = (
    "sandbox allow-scripts allow-modals allow-downloads; default-src 'none'; img-src data: blob:; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'; frame-ancestors 'self'"
)
# Tells the studio which factor is open, so that it can be named.
_REPORT_SCRIPT = b"""<script>
for (const type of ["load", "click", "keyup", "popstate", "hashchange"])
  addEventListener(type, () => setTimeout(() => parent.postMessage({ route: location.hash }, "*")));
</script>"""


def create_app(service: StudioService, token: str, port: int) -> ASGIApp:
    """Return the ASGI app for `service`, which answers under `/token/` at 127.0.0.1:`port`."""

    async def call_operation(request: Request) -> Response:
        if (operation := OPERATIONS.get(request.path_params["name"])) is None:
            return Response(status_code=404)
        command = Command.model_validate_json(await request.body())
        return _make_json_response(await run_in_threadpool(operation, service, command))

    async def upload_file(request: Request) -> Response:
        name = request.query_params.get("name", "")
        name = await service.workspace.save_upload(name, request.stream())
        return _make_json_response({"name": name})

    def send_output(request: Request) -> Response:
        directory = service.get_runs(request.path_params["spec"]).output_directory
        paths = {path.name: path for path in directory.glob("[!.]*") if path.is_file()}
        if (path := paths.get(name := request.path_params["name"])) is None:
            raise make_error("unknown_output", f"The output has no file '{name}'. Run the spec.")
        headers = {"Content-Security-Policy": _REPORT_POLICY}
        if name == REPORT_FILE_NAME and "download" not in request.query_params:
            return Response(path.read_bytes() + _REPORT_SCRIPT, 200, headers, "text/html")
        return FileResponse(path, headers=headers, filename=name)

    def convert_error(request: Request, error: Exception) -> Response:
        status, problems = _classify_error(error)
        body = {"problems": describe_problems(problems, service.workspace)}
        return _make_json_response(body, status)

    routes = [
        Route("/api/{name}", call_operation, methods=["POST"]),
        Route("/upload", upload_file, methods=["PUT"]),
        Route("/output/{spec}/{name}", send_output),
        Route("/theme.css", lambda request: FileResponse(_THEME_PATH)),
        Mount("/", StaticFiles(directory=_ASSETS_DIRECTORY, html=True)),
    ]
    handled = (MrbfaError, OSError, ValidationError, CancelledError, ClientDisconnect, Exception)
    app = Starlette(
        routes=[Mount(f"/{token}", routes=routes)],
        exception_handlers=dict.fromkeys(handled, convert_error),
    )
    return RequestGuard(app, token, port)


def _make_json_response(body: dict[str, Any], status: int = 200) -> Response:
    return Response(json.dumps(body), status, media_type="application/json")


def _classify_error(error: Exception) -> tuple[int, tuple[Problem, ...]]:
    match error:
        case MrbfaError():
            return 409 if "edit_conflict" in error.codes else 422, error.problems
        case OSError():
            name = Path(error.filename or "the directory").name
            message = f"Cannot access '{name}': {error.strerror}. Check the file and its rights."
            return 422, (Problem("file_inaccessible", message),)
        case ValidationError():
            return 400, (Problem("invalid_request", "The request body is not a valid command."),)
        case CancelledError() | ClientDisconnect():
            return 409, (Problem("cancelled", "The request was cancelled."),)
    message = "The studio hit a bug in mrbfa. Please report the text in the terminal."
    return 500, (Problem("internal_error", message),)
