"""Passes a message from pika to stomp.py, and one back: cross.py AMQP_URL STOMP_PORT."""
import queue
import sys

import pika
import stomp

arrived = queue.Queue()
listener = stomp.ConnectionListener()
listener.on_message = arrived.put
client = stomp.Connection12([("127.0.0.1", int(sys.argv[2]))], vhost="/")
client.set_listener("", listener)
client.connect("guest", "guest", wait=True)
client.subscribe("/queue/to-stomp", id="1", ack="client-individual")

channel = pika.BlockingConnection(pika.URLParameters(sys.argv[1])).channel()
channel.confirm_delivery()
for name in "to-stomp", "to-amqp":
    channel.queue_declare(name, durable=True)
channel.basic_publish("", "to-stomp", "from pika", pika.BasicProperties(reply_to="to-amqp", headers={"n": 7}))

frame = arrived.get(timeout=30)
print(frame.body, frame.headers["n"])
client.ack(frame.headers["ack"])
client.send(frame.headers["reply-to"], "from stomp.py", content_type="text/plain")
_, properties, body = next(channel.consume("to-amqp", auto_ack=True, inactivity_timeout=30))
print(body.decode(), properties.content_type)
