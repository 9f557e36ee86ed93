"""The floor for every screen figure: a Textual app with one line, which a key repaints."""

from textual.app import App
from textual.widgets import Static


class Empty(App):
    presses = 0

    def compose(self):
        yield Static("empty app")

    def on_key(self):
        self.presses += 1
        self.query_one(Static).update(f"empty app {self.presses}", layout=False)


if __name__ == "__main__":
    Empty().run()
