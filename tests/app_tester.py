"""Driving the pages through Streamlit's AppTest, without a browser."""

from streamlit.testing.v1 import AppTest
from support import ROOT

from cfdna_app import dropping, editing
from cfdna_core.frontend import csv_bytes
from cfdna_core.methods import METHODS
from cfdna_core.readers import InputFile

ENTRY = str(ROOT / "tests" / "entry.py")


def zone_at(state, position):
    return list(state.project.zones)[position]


def drop(state, position, *files):
    dropping.take(state, zone_at(state, position), list(files))


class App:
    def __init__(self):
        self.test = AppTest.from_file(ENTRY, default_timeout=120)
        self.rerun()

    @property
    def state(self):
        return self.test.session_state["session"]

    def rerun(self):
        self.test.run()
        while self.state.job is not None:
            self.state.job.join()
            self.test.run()
        assert not self.test.exception
        return self

    def go(self, page):
        self.test.switch_page(f"../pages/{page}.py")
        return self.rerun()

    def widget(self, kind, label):
        return next(each for each in getattr(self.test, kind) if label in each.label)

    def click(self, label):
        self.widget("button", label).click()
        return self.rerun()

    def set(self, kind, label, value):
        if (kind, label) == ("radio", "Method") and value in METHODS and METHODS[value].is_baseline:
            for toggle in self.test.toggle:
                if "baselines" in toggle.label:
                    toggle.set_value(True).run()
        self.widget(kind, label).set_value(value)
        return self.rerun()

    def load(self, study, sheet=True):
        for position, (domain, table) in enumerate(study.tables.items()):
            if position > 1:
                editing.add_domain(self.state)
            drop(self.state, position, InputFile(f"{domain}.csv", csv_bytes(table)))
        if sheet:
            editing.set_file(
                self.state, "samples", InputFile("sheet.csv", csv_bytes(study.samples))
            )
        return self.rerun()

    def drop(self, zone, *files):
        """`zone` is a domain's position, or the role of a side file."""
        if isinstance(zone, str):
            editing.set_file(self.state, zone, *files)
        else:
            drop(self.state, zone, *files)
        return self.rerun()

    def labels(self, kind):
        return [each.label.replace("\\", "") for each in self.test.get(kind)]

    def said(self):
        kinds = ("markdown", "info", "warning", "error", "success", "caption")
        return " ".join(e.value for kind in kinds for e in getattr(self.test, kind)).replace(
            "\\", ""
        )

    def tables(self):
        """The markup of the small tables."""
        return " ".join(
            each.proto.body for each in self.test.get("html") if "<table" in each.proto.body
        )

    def tab(self, name):
        self.test.session_state["tab"] = name
        return self.go("results")
