"""What a regime is called where people read it."""

from fsm3cal.diagnosis.profile import Profile
from fsm3cal.signal.wording import describe_points


def regime_names(profile: Profile) -> dict[str, str]:
    """By id. One with no told speed or load has only its id to go by."""
    return {
        regime.id: describe_points(each.point for each in profile.healthy(regime.id)) or regime.id
        for regime in (profile.site.regimes if profile.site else ())
    }
