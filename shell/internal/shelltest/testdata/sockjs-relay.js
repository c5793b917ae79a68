// Puts npm's SockJS server before a STOMP broker, as a web application would, and prints its own port.
const http = require("http");
const net = require("net");
const sockjs = require("sockjs");

const [host, port] = process.argv[2].split(":");
const relay = sockjs.createServer({ log: () => {} });
relay.on("connection", (client) => {
  const broker = net.connect(Number(port), host).setEncoding("utf8");
  client.on("data", (text) => broker.write(text));
  client.on("close", () => broker.end());
  broker.on("data", (text) => client.write(text));
  broker.on("close", () => client.close());
  broker.on("error", () => client.close());
});

const server = http.createServer((_, response) => response.writeHead(404).end());
relay.installHandlers(server, { prefix: "/chat" });
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
