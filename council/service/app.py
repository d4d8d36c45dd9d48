"""The routes put together."""

from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from council.producer.producer import Producer
from council.service import operations
from council.service.api import acting, events, reading
from council.service.refusals import Problem, explain_failures
from council.service.roots import Roots

_PAGE = Path(__file__).with_name("page")


def make_app(producer: Producer, roots: Roots) -> FastAPI:
    """The API and the page. They are open to anyone until wrapped in a `Guard`."""
    app = FastAPI(
        title="council",
        version=version("council"),
        openapi_url="/api/openapi.json",
        # FastAPI's viewers load their scripts from other hosts.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.producer, app.state.roots = producer, roots
    explain_failures(app)
    for router in (reading.router, acting.router, events.router):
        app.include_router(
            router,
            prefix="/api",
            dependencies=[Depends(HTTPBearer(auto_error=False))],  # Only for the OpenAPI document.
            responses={"default": {"model": Problem, "description": "What went wrong."}},
        )
    app.include_router(operations.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=_PAGE, check_dir=False))

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html")

    return app
