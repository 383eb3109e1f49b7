"""Starting the app: a port on loopback, a token, a private folder and the browser."""

import os
import secrets
import signal
import socket
import webbrowser
from importlib.util import find_spec
from pathlib import Path
from threading import Thread

from plasmode.app.folders import open_home
from plasmode.errors import InputError

HOME = Path("plasmode-app")


def app(port: int, browser: bool) -> None:
    if find_spec("shiny") is None:
        raise InputError("The app needs its extra: in plasmode's folder, run pip install '.[app]'")
    with _listen(port) as listener, open_home(HOME.absolute()) as home:
        # So that the scratch folder is cleared however the app is asked to stop.
        signal.signal(signal.SIGTERM, signal.default_int_handler)

        import uvicorn

        from plasmode.app.guard import Guard
        from plasmode.app.site import build_site

        token = secrets.token_urlsafe(32)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/"
        # No request is logged, since each one's path holds the token.
        config = uvicorn.Config(
            Guard(build_site(home), token),
            log_level="warning",
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        print(
            f"The app is at {address}\n"
            f"Keep that address to yourself. Your data and results stay in {home.path}.\n"
            "Ctrl-C stops the app; a study that is running goes on.",
            flush=True,
        )
        if browser:
            _open_browser(address, home.scratch)
        uvicorn.Server(config).run([listener])


def _listen(port: int) -> socket.socket:
    if not 0 <= port < 2**16:
        raise InputError(f"--port must lie between 0 and 65535, but is {port}.")
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used ({os.strerror(error.errno or 0)}). "
            "Give another --port, or none."
        ) from None


def _open_browser(address: str, private: Path) -> None:
    """Through a private file, because every user of a machine can read a command's arguments."""
    signpost = private / "open.html"
    signpost.write_text(f'<meta http-equiv="refresh" content="0; url={address}">\n')
    Thread(target=webbrowser.open, args=[signpost.as_uri()], daemon=True).start()
