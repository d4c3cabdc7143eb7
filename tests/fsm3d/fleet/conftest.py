import pytest

from support.fleet import FleetProcess, Webhook


@pytest.fixture
def fleet(tmp_path, broker):
    fleet = FleetProcess(tmp_path, broker.start())
    yield fleet
    fleet.kill()
    if fleet.process:
        print(fleet.log)


@pytest.fixture
def client(fleet, broker):
    """For boxes to publish through."""
    return broker.subscribe("nothing").client


@pytest.fixture
def webhook():
    with Webhook() as webhook:
        yield webhook
        webhook.shutdown()
