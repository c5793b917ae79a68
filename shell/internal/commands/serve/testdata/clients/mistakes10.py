"""Real clients of AMQP 1.0 that each make one mistake, or none if their names start with good.
They stay connected until standard input closes.

    mistakes10.py NAME URL
"""
import logging
import select
import sys
import uuid
from contextlib import suppress

from proton import Delivery, Described, Message, ProtonException, Terminus, Timeout, symbol
from proton.handlers import MessagingHandler
from proton.reactor import AtMostOnce, Filter, LinkOption
from proton.utils import BlockingConnection

logging.disable(logging.CRITICAL)
name, url = sys.argv[1:]
unique = uuid.uuid4().hex
jobs = "/queues/" + unique


def connect(password="guest", **options):
    return BlockingConnection(url, timeout=30, user="guest", password=password, allowed_mechs="PLAIN", allow_insecure_mechs=True, **options)


class Paired(LinkOption):
    def apply(self, link):
        link.properties = {symbol("paired"): True}
        link.source.address = link.target.address = "/management"


class Dynamic(LinkOption):
    def apply(self, link):
        link.source.expiry_policy = Terminus.EXPIRE_WITH_LINK
        link.source.capabilities.put_array(False, link.source.capabilities.SYMBOL)
        link.source.capabilities.enter()
        link.source.capabilities.put_symbol("temporary-queue")


class Request(Message):
    def encode(self):
        """Adds a body of null, which Proton leaves out."""
        return super().encode() + (b"\x00\x53\x77\x40" if self.body is None else b"")


connection = connect()
requests = connection.create_sender("/management", name="management", options=[Paired(), AtMostOnce()])
answers = connection.create_receiver("/management", name="management", credit=10, options=[Paired(), AtMostOnce()])


def ask(method, path, body):
    requests.send(Request(id=uuid.uuid4().hex, subject=method, address=path, reply_to="$me", body=body))
    return answers.receive().subject


def job(body="job", **fields):
    return Message(body=body.encode(), inferred=True, **fields)


def with_jobs(count, **arguments):
    """Declares a private queue that holds that many messages, and returns a link to it."""
    ask("PUT", jobs, {"exclusive": True, "durable": False, "arguments": {"x-" + k.replace("_", "-"): v for k, v in arguments.items()}})
    sender = connection.create_sender(jobs)
    for n in range(count):
        sender.send(job(f"job {n}"))
    return sender


def bind(key):
    ask("POST", "/bindings", {"source": "amq.topic", "destination_queue": unique, "binding_key": key, "arguments": {}})


def by_hand(**options):
    """Returns a receiver that gives no credit and settles nothing by itself."""
    return connection.create_receiver(jobs, handler=MessagingHandler(prefetch=0, auto_accept=False), credit=0, **options)


def sql(text):
    return Filter({symbol("sql-filter"): Described(symbol("amqp:sql-filter"), text)})


def refused_link():
    with_jobs(0)
    connection.create_sender(jobs + "s")


def refused_declare():
    with_jobs(0)
    ask("PUT", jobs, {"exclusive": True, "durable": False, "arguments": {"x-max-length": 1}})


def refused_login():
    connect("s3cret")


def refused_token():
    ask("PUT", "/auth/tokens", b"s3cret")


def refused_vhost():
    connect(virtual_host="vhost:" + unique)


def rejected():
    with_jobs(2, max_length=1, overflow="reject-publish").send(job())


def released(options=None):
    with_jobs(0)
    bind(unique + ".paid")
    connection.create_sender(f"/exchanges/amq.topic/{unique}.payd", options=options).send(job())


def dropped():
    released(AtMostOnce())


def near_miss():
    with_jobs(0)
    bind(unique + ".*")
    receiver = connection.create_receiver(jobs, credit=1)
    connection.create_sender(None, options=AtMostOnce()).send(job(address=f"/exchanges/amq.topic/{unique}.eu.paid"))
    return receiver


def no_credit():
    with_jobs(1)
    return by_hand()


def prefetch_full():
    with_jobs(3)
    receiver = by_hand()
    receiver.link.flow(2)
    return receiver


def never_settled():
    with_jobs(5)
    receiver = connection.create_receiver(jobs, credit=2)
    for _ in range(5):
        receiver.receive()
    return receiver


def unsettled_at_detach():
    with_jobs(1)
    receiver = connection.create_receiver(jobs, credit=2)
    receiver.receive()
    receiver.close()


def redelivery_loop():
    with_jobs(1)
    receiver = connection.create_receiver(jobs, credit=2)
    for _ in range(7):
        receiver.receive()
        receiver.settle(Delivery.RELEASED)


def filter_left_out():
    ask("PUT", jobs, {"arguments": {"x-queue-type": "stream"}})
    connection.create_receiver(jobs, options=sql("n >")).close()
    ask("DELETE", jobs, None)


def filter_ignored():
    with_jobs(1)
    connection.create_receiver(jobs, options=sql("n > 1")).receive()


def old_address():
    with_jobs(0)
    connection.create_sender("/amq/queue/" + unique)


def link_churn():
    with_jobs(0).close()
    for _ in range(10):
        sender = connection.create_sender(jobs)
        sender.send(job())
        sender.close()


def polling():
    with_jobs(0)
    link = by_hand().link
    for _ in range(11):
        link.drain(1)
        connection.wait(lambda: not link.draining())


def unconvertible():
    sender = with_jobs(1)
    sender.send(job(properties={"order": uuid.uuid4()}))


def good_token():
    assert ask("PUT", "/auth/tokens", b"s3cret") == "204"
    connection.close()
    sys.exit()


def good():
    sender = with_jobs(0)
    bind(unique + ".*")
    assert ask("GET", jobs + "-other", None) == "404"
    worker = connection.create_receiver(jobs, credit=10)
    replies = connection.create_receiver(None, dynamic=True, credit=10, options=Dynamic())
    anywhere = connection.create_sender(None)
    anywhere.send(job("x" * 300_000, address=f"/exchanges/amq.topic/{unique}.paid", reply_to=replies.remote_source.address))
    anywhere.send(job("done", address=worker.receive().reply_to))
    worker.accept()
    replies.receive()
    replies.accept()
    sender.send(job("last", subject="paid", properties={"token": "s3cret"}))
    worker.receive()
    worker.accept()
    worker.close()
    sender.close()
    ask("DELETE", jobs, None)
    connection.close()
    sys.exit()


kept_open = None
try:
    kept_open = globals()[name]()
except ProtonException:
    if name.startswith("good"):
        raise
# Proton sends only while it is asked to wait.
while not select.select([sys.stdin], [], [], 0)[0]:
    with suppress(Timeout):
        connection.wait(lambda: False, timeout=0.1)
