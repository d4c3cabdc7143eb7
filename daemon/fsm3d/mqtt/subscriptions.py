"""Subscribes on one connection, reports what the broker refuses, and asks for that again."""

import time
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any, Final

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.subscribeoptions import SubscribeOptions

from fsm3d.mqtt.limits import BrokerLimits, explain
from fsm3d.mqtt.packets import Receiver, Subscription
from fsm3d.mqtt.troubles import Troubles

ASK_AGAIN_S: Final = 10


class Subscriptions:
    def __init__(
        self, client: Client, limits: BrokerLimits, troubles: Troubles, wanted: Iterable[Subscription]
    ) -> None:
        self._client = client
        self._limits = limits
        self._troubles = troubles
        self._asked: dict[int | None, Subscription] = {}
        self._refused: list[Subscription] = []
        self._ask_again_at = time.monotonic() + ASK_AGAIN_S
        client.on_subscribe = self._answered
        by_topic = defaultdict(list)
        for subscription in wanted:
            by_topic[subscription.topic].append(subscription)
        for topic, alike in by_topic.items():
            client.message_callback_add(topic, partial(_hand_to, [each.receive for each in alike]))
            self._ask(alike[0])

    def fetch(self, topic: str, receive: Receiver) -> None:
        """Take one message: the retained one, or else the next."""

        def leave(_: MQTTMessage) -> None:
            self._client.message_callback_remove(topic)
            self._client.unsubscribe(topic)

        self._client.message_callback_add(topic, partial(_hand_to, [leave, receive]))
        self._ask(Subscription(topic, receive, qos=0))

    def advance(self) -> None:
        if time.monotonic() > self._ask_again_at:
            self._ask_again_at = time.monotonic() + ASK_AGAIN_S
            refused, self._refused = self._refused, []
            for subscription in dict.fromkeys(refused):
                self._ask(subscription)

    def _ask(self, subscription: Subscription) -> None:
        topic, qos = subscription.topic, subscription.qos
        if "+" in topic and not self._limits.wildcards:
            self._refusal(subscription, "(it allows no wildcards): allow them there")
        elif self._limits.mqtt5:
            options = SubscribeOptions(qos, retainAsPublished=subscription.retain_as_published)
            self._asked[self._client.subscribe(topic, options=options)[1]] = subscription
        else:
            self._asked[self._client.subscribe(topic, qos)[1]] = subscription

    def _answered(self, _: Client, __: Any, mid: int, reasons: list[Any], ___: Any) -> None:
        subscription = self._asked.pop(mid)
        if reasons[0].is_failure:
            self._refusal(subscription, explain(reasons[0]))
        else:
            self._troubles.clear("subscription", subscription.topic)

    def _refusal(self, subscription: Subscription, explanation: str) -> None:
        for topic in subscription.narrower:
            self._ask(subscription._replace(topic=topic, narrower=()))
        if not subscription.narrower:
            self._refused.append(subscription)
            text = f"the broker refuses a subscription to {subscription.topic} {explanation}"
            self._troubles.report("subscription", text, topic=subscription.topic, for_s=3 * ASK_AGAIN_S)


def _hand_to(receivers: list[Receiver], _: Client, __: Any, message: MQTTMessage) -> None:
    for receive in receivers:
        receive(message)
