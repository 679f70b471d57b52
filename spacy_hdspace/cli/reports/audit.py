"""Audit findings as text, as JSON and as added columns."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ...inspection.audit import Audit
from ..console import format_count, print_result, truncate_text
from ..dataset.row_parser import ParsedRow

AUDIT_COLUMN_NAMES = ("hd_audit", "hd_suggested_label", "hd_audit_odds")
_MAX_LISTED_DUPLICATES = 5

type _Finding = Mapping[str, Any]


class AuditCells(NamedTuple):
    """One row's values for `AUDIT_COLUMN_NAMES`."""

    finding: str
    suggested_labels: list[str] | None = None
    odds: int | None = None


def serialize_audit(audit: Audit, example_rows: Mapping[str, ParsedRow]) -> dict[str, Any]:
    """Serialize `audit` for `--json`, with the "text" and "location" of each finding's row."""

    def describe_row(example_id: str) -> dict[str, str | None]:
        row = example_rows.get(example_id)
        return {"text": row.text if row else None, "location": row.location if row else None}

    result = audit.to_dict()
    result["mislabelled"] = [x | describe_row(x["id"]) for x in result["mislabelled"]]
    result["conflicts"] = [x | describe_row(x["ids"][0]) for x in result["conflicts"]]
    return result


def build_audit_cells(audit: Audit, example_rows: Mapping[str, ParsedRow]) -> dict[str, AuditCells]:
    """Return the added cells of each example that has a finding, by id."""
    cells = {
        finding["id"]: AuditCells(
            "may be mislabelled", list(finding["suggested"]), round(finding["odds"])
        )
        for finding in audit.mislabelled
    }
    for conflict in audit.conflicts:
        description = ", ".join(
            f"{example_rows[x].location if x in example_rows else x} ({_join_labels(labels)})"
            for x, labels in zip(conflict["ids"][:_MAX_LISTED_DUPLICATES], conflict["labels"])
        )
        finding = f"same text with different labels: {description}"
        for example_id in conflict["ids"]:
            cells[example_id] = cells.get(example_id, AuditCells(""))._replace(finding=finding)
    return cells


def print_audit(audit: Audit, example_rows: Mapping[str, ParsedRow], *, max_findings: int) -> None:
    """Print at most `max_findings` findings of each kind, with the texts in `example_rows`."""
    result = serialize_audit(audit, example_rows)

    def print_section(title: str, key: str, format_finding: Callable[[_Finding], str]) -> None:
        findings = result[key]
        print_result(f"{title}: {len(findings):,}")
        for finding in findings[:max_findings]:
            print_result(f"  {format_finding(finding)}")
            if finding.get("text"):
                print_result(f"      {truncate_text(finding['text'], 150)}")
        if len(findings) > max_findings:
            print_result(f"  and {len(findings) - max_findings:,} more: raise --limit to see them")

    print_section("Examples that may have the wrong label", "mislabelled", _format_mislabelled)
    print_section("Duplicate texts with different labels", "conflicts", _format_conflict)
    print_section("Labels that overlap", "overlaps", _format_overlap)


def _join_labels(labels: Sequence[str]) -> str:
    return " + ".join(labels) or "no label"


def _format_mislabelled(finding: _Finding) -> str:
    location = "" if finding["location"] in (None, finding["id"]) else f" at {finding['location']}"
    return (
        f"{finding['id']}{location}: {_join_labels(finding['labels'])} -> "
        f"{_join_labels(finding['suggested'])} ({finding['odds']:,.0f} to 1)"
    )


def _format_conflict(finding: _Finding) -> str:
    pairs = zip(finding["ids"], finding["labels"])
    return truncate_text(", ".join(f"{x}: {_join_labels(labels)}" for x, labels in pairs), 300)


def _format_overlap(finding: _Finding) -> str:
    return (
        f"{' and '.join(finding['labels'])}: {format_count(finding['confused'], 'row')} confused "
        f"({finding['share']:.0%})"
    )
