// The usual patterns over AMQP 1.0 with rhea, each of which prints what it saw: tutorials10.js HOST:PORT VHOST
const { on, once } = require("node:events");
const rhea = require("rhea");

const [address, vhost] = process.argv.slice(2);
const [host, port] = address.split(":");
const connection = rhea.connect({ host, port, username: "guest", password: "guest", hostname: "vhost:" + vhost, reconnect: false });

function fail(error) {
  console.log(error);
  process.exit(1);
}

rhea.on("error", fail);
connection.on("disconnected", () => fail("disconnected"));
setTimeout(() => fail("timed out"), 30_000).unref();

// Returns a receiver whose next() waits for a delivery.
async function receive(source, options = {}) {
  const receiver = connection.open_receiver({ source, ...options });
  const deliveries = on(receiver, "message");
  receiver.next = async () => (await deliveries.next()).value[0];
  receiver.bodies = async (count) => {
    const bodies = [];
    while (bodies.length < count) bodies.push((await receiver.next()).message.body);
    return bodies.join(" ");
  };
  await once(receiver, "receiver_open");
  return receiver;
}

// Returns the message's outcome.
async function send(target, message) {
  const sender = connection.open_sender(target);
  await once(sender, "sendable");
  sender.send(message);
  const outcome = await Promise.race(["accepted", "released", "rejected"].map((name) => once(sender, name).then(() => name)));
  sender.close();
  await once(sender, "sender_close");
  return outcome;
}

let manage;

async function openManagement() {
  const end = { name: "management", source: "/management", target: "/management", snd_settle_mode: 1, properties: { paired: true } };
  const requests = connection.open_sender(end);
  await once(requests, "sendable");
  // rhea keeps a session's links by name, and the two of a pair share theirs.
  requests.session.links["management requests"] = requests;
  const answers = await receive(end.source, end);
  await new Promise(setImmediate); // Its credit must be sent before the first request.
  manage = async (subject, to, body) => {
    requests.send({ message_id: to, subject, to, reply_to: "$me", body });
    const { message } = await answers.next();
    if (!message.subject.startsWith("2")) fail(`${subject} ${to}: ${message.subject} ${message.body}`);
  };
}

function temporaryQueue() {
  return receive({ dynamic: true, capabilities: ["temporary-queue"] });
}

async function subscribe(exchange, type, key) {
  await manage("PUT", "/exchanges/" + exchange, { type });
  const receiver = await temporaryQueue();
  const queue = decodeURIComponent(receiver.source.address.replace("/queues/", ""));
  await manage("POST", "/bindings", { source: exchange, destination_queue: queue, binding_key: key, arguments: {} });
  return receiver;
}

const tutorials = {
  async "work queue"() {
    await manage("PUT", "/queues/tasks", { arguments: { "x-queue-type": "quorum" } });
    for (const body of ["a", "b", "c"]) await send("/queues/tasks", { body, durable: true });
    const worker = () => receive("/queues/tasks", { credit_window: 0, autoaccept: false });
    const take = (receiver) => {
      receiver.add_credit(1);
      return receiver.next();
    };
    const [slow, quick] = [await worker(), await worker()];
    const first = await take(slow);
    const second = await take(quick);
    second.delivery.accept();
    slow.close();
    await once(slow, "receiver_close");
    const third = await take(quick);
    const fourth = await take(quick);
    const again = third.message.first_acquirer ? "" : " again";
    return `${first.message.body}, ${second.message.body}, then ${third.message.body}${again}, then ${fourth.message.body}`;
  },

  async "publish and subscribe"() {
    const [first, second] = [await subscribe("logs", "fanout", ""), await subscribe("logs", "fanout", "")];
    await send("/exchanges/logs", { body: "hello" });
    return `${await first.bodies(1)} and ${await second.bodies(1)}`;
  },

  async routing() {
    const errors = await subscribe("by-severity", "direct", "error");
    const outcome = await send("/exchanges/by-severity/info", { body: "info" });
    await send("/exchanges/by-severity/error", { body: "error" });
    return `${await errors.bodies(1)}; info was ${outcome}`;
  },

  async topics() {
    const [kernel, critical] = [await subscribe("by-topic", "topic", "kern.*"), await subscribe("by-topic", "topic", "#.critical")];
    for (const key of ["kern.critical", "app.critical", "kern.info"]) await send("/exchanges/by-topic/" + key, { body: key });
    return `${await kernel.bodies(2)} and ${await critical.bodies(2)}`;
  },

  async RPC() {
    await manage("PUT", "/queues/calls", {});
    const [calls, replies] = [await receive("/queues/calls"), await temporaryQueue()];
    await send("/queues/calls", { body: 21, message_id: "call-1", reply_to: replies.source.address });
    const call = (await calls.next()).message;
    await send({ target: {} }, { to: call.reply_to, correlation_id: call.message_id, body: 2 * call.body });
    const reply = (await replies.next()).message;
    return `${reply.body} for ${reply.correlation_id}`;
  },

  async stream() {
    await manage("PUT", "/queues/events", { arguments: { "x-queue-type": "stream" } });
    for (let n = 0; n < 6; n++) await send("/queues/events", { body: n, subject: n % 2 ? "odd" : "even", application_properties: { n } });
    const filter = {
      offset: rhea.types.wrap_described("first", "rabbitmq:stream-offset-spec"),
      "sql-filter": rhea.types.wrap_described("p.subject LIKE 'o%' AND n > 1", "amqp:sql-filter"),
    };
    const reader = await receive({ address: "/queues/events", filter });
    const read = [await reader.next(), await reader.next()];
    return read.map(({ message }) => `${message.body} at ${message.message_annotations["x-stream-offset"]}`).join(", ");
  },
};

async function main() {
  await openManagement();
  for (const [name, tutorial] of Object.entries(tutorials)) console.log(`${name}: ${await tutorial()}`);
  connection.close();
  await once(connection, "connection_close");
  process.exit(0);
}

main().catch(fail);
