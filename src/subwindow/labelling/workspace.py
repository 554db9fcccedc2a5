"""A folder's labels, and the work in the background that depends on them."""

from subwindow.labelling.assistant import Assistant
from subwindow.labelling.store import Store
from subwindow.labelling.training import Training


class Workspace:
    """The store, and the two that learn from it. The assistant rests while a training runs."""

    def __init__(self, store: Store, features: str | None) -> None:
        self.store = store
        self.training = Training(self.store, features)
        self.assistant = Assistant(self.store, features, self.training.is_running)

    def close(self) -> None:
        """Stop all work in the background."""
        self.training.cancel()
        self.assistant.close()
