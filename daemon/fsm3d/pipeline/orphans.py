"""Finds what was left behind by an asset that was renamed or deleted in the configuration."""

from contextlib import closing
from pathlib import Path

from fsm3.errors import UserError
from fsm3cal.bank.store import BANK_FILE, Bank
from fsm3d.history.watched import watched_assets
from fsm3d.node import NodeState


def departed_assets(node: NodeState) -> list[str]:
    """Those that a daemon has watched here, and that the configuration no longer has."""
    return [name for name in watched_assets(node.store) if name not in node.settings.assets]


def orphaned_state(node: NodeState) -> str | None:
    """What would be missed: enrolments, and open alerts about a machine. It ends with the remedy."""
    folders = node.settings.state_dir.glob(f"assets/*/{BANK_FILE}")
    left = [
        f"the bank in {bank.parent}"
        for bank in sorted(folders)
        if bank.parent.name not in node.settings.assets and _has_enrolments(bank.parent)
    ]
    left += [
        f"the open alert {case.alert.id} of {name}"
        for name in departed_assets(node)
        for case in node.alert_log.open_cases(name)
        if case.alert.kind in ("machine", "level")
    ]
    if not left:
        return None
    return (
        f"no configured asset owns {' or '.join(left)}: put the asset's name back. If it is gone for good, "
        "move its folder away and clear its alerts"
    )


def _has_enrolments(folder: Path) -> bool:
    try:
        bank = Bank(folder)
        with closing(bank.database):
            return bool(bank.enrolments())
    except (UserError, OSError):
        return True
