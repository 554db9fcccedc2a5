"""What the page asks of the server, in JSON."""

import json
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import numpy as np
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from subwindow._util.listing import real_path
from subwindow.boxes import Detections, area
from subwindow.datasets.annotations import blaming
from subwindow.datasets.edits import RESULTS_FOLDER
from subwindow.images.pixel_size import PixelSize
from subwindow.labelling.pictures import VIEW_SIDE
from subwindow.labelling.results import FILES
from subwindow.labelling.workspace import Workspace
from subwindow.report.text import printable

PAGE = Path(__file__).with_name("page")
THUMBNAIL_SIDE = 480

Json = dict[str, Any]


class Api:
    """A method for each request. Its arguments are the fields of the path and the body."""

    def __init__(self, workspace: Workspace) -> None:
        self._work, self._pictures = workspace, workspace.store.pictures
        self._results = workspace.training.results

    def application(self) -> Starlette:
        """The page, and the routes that it calls."""
        routes: dict[str, Callable[..., Json | Response]] = {
            "GET /folder": self.folder,
            "GET /status/{since:int}": self.status,
            "POST /changes": self.change,
            "POST /classes": self.edit_class,
            "POST /pictures/{number:int}/visit": self.visit,
            "GET /pictures/{number:int}/labels": self.labels,
            "GET /pictures/{number:int}/suggestions/{x:int}/{y:int}": self.suggestions,
            "GET /pictures/{number:int}/view": self.view,
            "GET /pictures/{number:int}/view/{x0:int}/{y0:int}/{x1:int}/{y1:int}": self.region,
            "GET /pictures/{number:int}/thumbnail": self.thumbnail,
            "POST /training/start": self.train,
            "POST /training/cancel": self.cancel,
            "GET /results": self.results,
            "GET /results/{name}": self.download,
        }
        calls = [
            Route(f"/api{request.split()[1]}", self._endpoint(call), methods=request.split()[:1])
            for request, call in routes.items()
        ]
        return Starlette(routes=[*calls, Mount("/", StaticFiles(directory=PAGE, html=True))])

    def folder(self) -> Json:
        names = [printable(self._pictures.name(n)) for n in range(len(self._pictures))]
        name = printable(real_path(self._pictures.folder).name)
        return {"name": name, "pictures": names, "isNew": not self._work.store.has_edits()}

    def status(self, since: int) -> Json:
        """All that changes by itself or in another tab. Tallies are those after a revision."""
        store, assistant, report = (
            self._work.store,
            self._work.assistant,
            self._work.training.report,
        )
        return {
            "isReading": not store.reading.done(),
            "revision": store.revision,
            "tallies": [
                [number, each.counts.total(), each.complete, each.imported]
                for number, each in store.tallies(since).items()
            ],
            "classes": list(store.classes().items()),
            "learner": {"state": assistant.state, "problem": assistant.problem},
            "rounds": assistant.rounds,
            "score": assistant.score()._asdict(),
            "next": assistant.scout.best(besides=assistant.current),
            "training": {
                "state": report.state,
                "problem": report.problem,
                "hasResults": self._results.exist(),
                "stages": [[name, *progress] for name, progress in report.stages.items()],
            },
        }

    def change(self, changes: list[Any]) -> Json:
        for change in changes:
            self._work.store.change(self._checked(change["picture"]), change)
        return {}

    def edit_class(self, old: str | None = None, new: str | None = None) -> Json:
        """Add the class `new`, remove `old`, or with both rename it."""
        if new is None:
            self._work.store.remove_class(str(old))
        elif old is None:
            new = self._work.store.add_class(new)
        else:
            self._work.assistant.rename(old, new := self._work.store.rename_class(old, new))
            self._results.rename(old, new)
        return {"name": new}

    def visit(self, number: int) -> Json:
        self._work.assistant.visit(number)
        return {"next": self._work.assistant.scout.best(besides=number)}

    def labels(self, number: int) -> Json:
        labels, remark = self._work.store.labels_and_remark(number)
        return vars(labels) | {"boxes": [box._asdict() for box in labels.boxes], "remark": remark}

    def suggestions(self, number: int, x: int, y: int) -> Json:
        rounds = self._work.assistant.rounds
        found, window = self._work.assistant.suggest(number, (x, y))
        # Until the next round, the weights still know a renamed class by its old name.
        found = found[np.isin(found.label, list(self._work.store.classes()))]
        return {"rounds": rounds, "window": window, "boxes": self._boxes(number, found)}

    def view(self, number: int) -> Response:
        return _jpeg(self._pictures.jpeg(number, VIEW_SIDE))

    def region(self, number: int, x0: int, y0: int, x1: int, y1: int) -> Response:
        return _jpeg(self._pictures.jpeg(number, VIEW_SIDE, (x0, y0, x1, y1)))

    def thumbnail(self, number: int) -> Response:
        return _jpeg(self._pictures.jpeg(number, THUMBNAIL_SIDE))

    def train(self, trust_imported: bool = True, pixel_size: str = "") -> Json:
        self._work.training.start(
            trust_imported, PixelSize.parse(pixel_size) if pixel_size else None
        )
        return {}

    def cancel(self) -> Json:
        self._work.training.cancel()
        return {}

    def results(self) -> Json:
        summary = self._results.summary()
        return {
            "totals": list(summary.totals.items()),
            "statuses": list(summary.statuses.items()),
            "labelled": summary.labelled,
            "messages": list(map(printable, summary.messages)),
            "problems": list(map(printable, summary.problems)),
            "folder": printable(str(self._pictures.folder / RESULTS_FOLDER)),
            "doubtful": [card for each in summary.doubtful for card in self._card(*each)],
        }

    def download(self, name: str) -> Response:
        if name not in FILES or not self._results.file(name).is_file():
            return PlainTextResponse("there is no such result", 404)
        return FileResponse(self._results.file(name), filename=name, headers=_NOT_KEPT)

    def _card(self, number: int, found: Detections) -> list[Json]:
        """A picture to review, unless it has been damaged since."""
        try:
            size = self._pictures.size(number)
        except ValueError:
            return []
        return [{"picture": number, "size": size, "boxes": self._boxes(number, found)}]

    def _boxes(self, number: int, found: Detections) -> list[Json]:
        """Boxes as they would be saved, if accepted."""
        xyxy = np.clip(found.xyxy.astype(float).round(1), 0, self._pictures.size(number) * 2)
        rows = zip(found.label.tolist(), xyxy.tolist(), found.confidence.tolist(), strict=True)
        return [
            {"label": label, "corners": corners, "confidence": confidence}
            for (label, corners, confidence), size in zip(rows, area(xyxy), strict=True)
            if size > 1
        ]

    def _checked(self, number: Any) -> int:
        if type(number) is not int or not 0 <= number < len(self._pictures):
            raise ValueError(f"there is no picture {number}")
        return number

    def _endpoint(
        self, call: Callable[..., Json | Response]
    ) -> Callable[[Request], Awaitable[Response]]:
        """Run a method in a thread. What it refuses reaches the page as a sentence."""

        async def endpoint(request: Request) -> Response:
            try:
                body = await request.body()
                with blaming("the request"):
                    fields = json.loads(body or "{}") | request.path_params
                self._checked(fields.get("number", 0))
                answer = await run_in_threadpool(call, **fields)
            except (ValueError, OSError, MemoryError) as error:
                return PlainTextResponse(printable(str(error) or "out of memory"), 400)
            except (TypeError, KeyError, ClientDisconnect) as error:
                return PlainTextResponse(f"the request has the wrong form ({error!a})", 400)
            if isinstance(answer, Response):
                return answer
            return Response(json.dumps(answer), 200, _NOT_KEPT, "application/json")

        return endpoint


_NOT_KEPT = {"Cache-Control": "no-store"}


def _jpeg(content: bytes) -> Response:
    return Response(content, 200, {"Cache-Control": "private, max-age=600"}, "image/jpeg")
