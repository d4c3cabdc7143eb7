from fsm3cal.evidence.types import ChannelLevels, Levels
from fsm3cal.verdict import Verdict
from fsm3d.messages import Counters, MetricsMessage
from fsm3d.mqtt.packets import Publication
from fsm3d.mqtt.shortening import shortened


def test_metrics_lose_only_the_levels_of_each_channel():
    figures = {"rms_g": 0.1, "peak_g": 0.4, "crest": 4, "kurtosis": 3}

    def metrics(channels):
        levels = Levels(**figures, channels=[ChannelLevels(**figures)] * channels)
        return MetricsMessage(
            time=0, verdict=Verdict("healthy"), levels=levels, counters=Counters(), simulated=False
        )

    def sent(message):
        publication = Publication("fsm3d/box/pump/metrics", message.model_dump_json().encode())
        return MetricsMessage.model_validate_json(shortened(publication, 2048).payload)

    assert (sent(metrics(3)), sent(metrics(32))) == (metrics(3), metrics(0))
