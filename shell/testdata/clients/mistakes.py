"""Real clients that each make one mistake. They stay connected until standard input closes.

    mistakes.py NAME URL
"""
import logging
import queue
import sys
import uuid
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


def stomp_job():
    """Returns a STOMP 1.2 connection, and a message that it has yet to acknowledge."""
    address = urlparse(url)
    arrivals = queue.Queue()
    listener = stomp.ConnectionListener()
    listener.on_message = arrivals.put
    connection = stomp.Connection12([(address.hostname, address.port)], vhost="/")
    connection.set_listener("", listener)
    connection.connect("guest", "guest", wait=True)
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
