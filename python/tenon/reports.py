"""Join reports: the match counts of each join of a DataFrame."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


@dataclass(frozen=True, repr=False)
class Report:
    """Prints as `text`, and renders as `html` in a notebook. `joins` has the counts that `--report-json` writes."""

    text: str
    html: str
    joins: list[dict[str, Any]]

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return self.html


def report(dataframe: DataFrame) -> Report:
    """Runs each join in the plan of `dataframe`, and counts its matched and unmatched rows."""
    result = dataframe.hint("tenon.report")
    if result.columns != ["tenon_report_text", "tenon_report_html", "tenon_report_json"]:
        raise ValueError("Only a DataFrame of a Tenon session has a join report.")
    text, html, report_json = result.collect()[0]
    return Report(text, html, json.loads(report_json)["joins"])
