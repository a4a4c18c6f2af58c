"""The studio's HTTP server, which listens on loopback only."""

import mimetypes
import socket
from pathlib import Path
from secrets import token_urlsafe

import uvicorn

from mrbfa.core.errors import make_error
from mrbfa.studio.app import create_app
from mrbfa.studio.service import StudioService
from mrbfa.studio.workspace import Workspace

HOST = "127.0.0.1"


class StudioServer:
    """A server for `location`, a spec or a directory, bound to `port`, or to a free one if 0.

    Attributes:
        url: The address to open, which includes the token.
        directory: The directory that it serves.

    Raises:
        MrbfaError: If `location` is neither a spec nor a directory, or `port` is in use.
    """

    def __init__(self, location: Path, port: int = 0) -> None:
        is_spec = location.is_file() and location.suffix.lower() in (".yaml", ".yml")
        if not (is_spec or location.is_dir()):
            message = f"'{location}' is neither a YAML spec nor a directory. Name one of those."
            raise make_error("invalid_studio_location", message)
        path = location.resolve()
        self.directory = path.parent if is_spec else path
        try:
            self._socket = socket.create_server((HOST, port))
        except OSError as error:
            message = f"Cannot listen on port {port}: {error.strerror}. Choose another --port."
            raise make_error("port_unavailable", message) from None
        port, token = self._socket.getsockname()[1], token_urlsafe(24)
        self.url = f"http://{HOST}:{port}/{token}/"
        self._service = StudioService(Workspace(self.directory), path.name if is_spec else None)
        mimetypes.add_type("text/javascript", ".js")  # the Windows registry may say text/plain
        config = uvicorn.Config(
            create_app(self._service, token, port),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,  # it would record the token
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)

    def serve_requests(self) -> None:
        """Serve until `stop_serving` is called or the process is interrupted."""
        try:
            self._server.run([self._socket])
        finally:
            self._service.cancel_all()
            self._socket.close()

    def stop_serving(self) -> None:
        """Make `serve_requests` return. It may be called from any thread."""
        self._server.should_exit = True
