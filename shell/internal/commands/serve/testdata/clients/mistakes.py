"""Real clients that each make one mistake, or none if their names start with good.
They stay connected until standard input closes.

    mistakes.py NAME URL
"""
import logging
import queue
import sys
import uuid
from decimal import Decimal
from urllib.parse import urlparse

import pika
import stomp

logging.disable(logging.CRITICAL)
name, url = sys.argv[1:]
unique = uuid.uuid4().hex


def connect(query=""):
    parameters = pika.URLParameters(url + query)
    parameters.client_properties = {"connection_name": "shop"}
    return pika.BlockingConnection(parameters)


def with_jobs(count):
    """Returns a channel, and a private queue that holds that many messages."""
    channel = connect().channel()
    channel.confirm_delivery()
    jobs = channel.queue_declare("", exclusive=True).method.queue
    for n in range(count):
        channel.basic_publish("", jobs, f"job {n}")
    return channel, jobs


def refused():
    channel = connect().channel()
    channel.queue_declare(unique, durable=True, arguments={"x-expires": 60000})
    channel.queue_declare(unique, durable=True, arguments={"x-expires": 5000})


def unrouted():
    channel, jobs = with_jobs(0)
    channel.queue_bind(jobs, "amq.topic", unique + ".paid")
    channel.basic_publish("amq.topic", unique + ".payd", "x")
    return channel


def decimal_header():
    channel, jobs = with_jobs(0)
    channel.basic_publish("", jobs, "x", pika.BasicProperties(headers={"price": Decimal("1.5")}))
    return channel


def returned():
    with_jobs(0)[0].basic_publish("amq.direct", unique, "x", mandatory=True)


def near_miss():
    channel, jobs = with_jobs(0)
    channel.queue_bind(jobs, "amq.topic", unique + ".*")
    channel.basic_consume(jobs, print)
    channel.basic_publish("amq.topic", unique + ".eu.paid", "x")
    return channel


def ack_twice():
    channel, jobs = with_jobs(1)
    tag = channel.basic_get(jobs)[0].delivery_tag
    channel.basic_ack(tag)
    channel.basic_ack(tag)
    channel.basic_get(jobs)


def ack_elsewhere():
    channel, jobs = with_jobs(1)
    other = channel.connection.channel()
    other.basic_ack(channel.basic_get(jobs)[0].delivery_tag)
    other.basic_get(jobs)


def prefetch_full():
    channel, jobs = with_jobs(3)
    channel.basic_qos(prefetch_count=2)
    channel.basic_consume(jobs, print)
    return channel


def unacked_at_close():
    channel, jobs = with_jobs(1)
    channel.basic_get(jobs)
    channel.connection.close()


def redelivery_loop():
    channel, jobs = with_jobs(1)
    for _, (method, _, _) in zip(range(8), channel.consume(jobs)):
        channel.basic_nack(method.delivery_tag, requeue=True)
    channel.basic_qos()
    return channel


def silent():
    return connect("?heartbeat=1")


def connection_churn():
    for _ in range(10):
        with connect() as connection:
            connection.channel().basic_publish("amq.fanout", "", "x")


def channel_churn():
    with connect() as connection:
        for _ in range(10):
            with connection.channel() as channel:
                channel.basic_publish("amq.fanout", "", "x")


def polling():
    channel, jobs = with_jobs(0)
    for _ in range(10):
        channel.basic_get(jobs)


def good_pika():
    channel, jobs = with_jobs(0)
    channel.queue_bind(jobs, "amq.topic", unique + ".#")
    channel.basic_qos(prefetch_count=5)
    for n in range(50):
        channel.basic_publish("amq.topic", f"{unique}.{n % 3}", f"job {n}", pika.BasicProperties(headers={"n": n}))
    for n, (method, _, _) in zip(range(50), channel.consume(jobs)):
        if n % 5 == 4:
            channel.basic_ack(method.delivery_tag, multiple=True)
    channel.cancel()
    channel.connection.close()


def good_sweep():
    """Asks each of many queues once."""
    with connect() as connection:
        channel = connection.channel()
        for _ in range(12):
            channel.basic_get(channel.queue_declare("", exclusive=True).method.queue)


def good_pool():
    """Keeps a pool of connections and one of channels, each of which happens to carry one message."""
    connections = [connect() for _ in range(12)]
    with connect() as shared:
        for channel in [c.channel() for c in connections] + [shared.channel() for _ in range(12)]:
            channel.basic_publish("", channel.queue_declare("", exclusive=True).method.queue, "x")
    for connection in connections:
        connection.close()


def good_idle_worker():
    """Has two workers and one job, on a queue that is named after its exchange, and was bound beforehand."""
    with connect() as setup:
        channel = setup.channel()
        channel.exchange_declare(unique, "fanout", auto_delete=True)
        channel.queue_declare(unique, durable=True, auto_delete=True)
        channel.queue_bind(unique, unique)
    with connect() as connection:
        channel = connection.channel()
        for _ in range(2):
            channel.basic_consume(unique, lambda *_: None, auto_ack=True)
        channel.basic_publish(unique, "", "x")
        connection.sleep(2)


def good_routing_by_secret():
    """Is routed by a header whose value is never shown."""
    with connect() as connection:
        channel = connection.channel()
        channel.exchange_declare(unique, "headers", auto_delete=True)
        channel.queue_bind(channel.queue_declare("", exclusive=True).method.queue, unique, "k", {"auth-kind": "basic"})
        channel.basic_publish(unique, "", "x", pika.BasicProperties(headers={"auth-kind": "basic"}))
        connection.sleep(1)


def returned_with_secret():
    channel, jobs = with_jobs(0)
    channel.exchange_declare(unique, "headers", auto_delete=True)
    channel.queue_bind(jobs, unique, "", {"token": "other"})
    try:
        channel.basic_publish(unique, "", "x", pika.BasicProperties(headers={"token": "s3cret"}), mandatory=True)
    except pika.exceptions.UnroutableError:
        return channel


def connect_stomp(connection_class):
    """Returns a STOMP connection that has logged in, and the queue that its messages arrive in."""
    address = urlparse(url)
    arrivals = queue.Queue()
    listener = stomp.ConnectionListener()
    listener.on_message = arrivals.put
    connection = connection_class([(address.hostname, address.port)], vhost="/")
    connection.set_listener("", listener)
    connection.connect("guest", "guest", wait=True)
    return connection, arrivals


def good_overlap():
    """Gets one message under two subscriptions, over STOMP 1.1."""
    connection, arrivals = connect_stomp(stomp.Connection11)
    for subscription in "ab":
        connection.subscribe("/topic/" + unique, subscription, ack="client-individual")
    connection.send("/topic/" + unique, "x")
    for message in arrivals.get(), arrivals.get():
        connection.ack(message.headers["message-id"], message.headers["subscription"])
    connection.disconnect(receipt="bye")


def stomp_job():
    """Returns a STOMP 1.2 connection, and a message that it has yet to acknowledge."""
    connection, arrivals = connect_stomp(stomp.Connection12)
    connection.subscribe("/topic/" + unique, "s", ack="client-individual")
    connection.send("/topic/" + unique, "héllo")
    return connection, arrivals.get()


def wrong_ack_header():
    connection, message = stomp_job()
    connection.send_frame("ACK", {"message-id": message.headers["message-id"]})


def good_stomp():
    connection, message = stomp_job()
    connection.ack(message.headers["ack"])
    connection.unsubscribe("s")
    connection.disconnect(receipt="bye")


try:
    kept_open = globals()[name]()
except pika.exceptions.AMQPError:
    pass
sys.stdin.read()
