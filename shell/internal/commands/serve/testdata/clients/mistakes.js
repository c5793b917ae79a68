// A browser's client that makes one mistake, or none: mistakes.js NAME URL
const { Client } = require("@stomp/stompjs");
const WebSocket = require("ws");

const [name, url] = process.argv.slice(2);
const topic = "/topic/js" + process.pid;
const client = new Client({ webSocketFactory: () => new WebSocket(url, ["v12.stomp"]), reconnectDelay: 0 });

const behaviours = {
  binary_body() {
    client.subscribe(topic, () => {});
    client.publish({ destination: topic, binaryBody: new Uint8Array([0x1f, 0x8b, 0xff]) });
  },
  counted_characters() {
    const body = "héllo wörld";
    client.webSocket.send(`SEND\ndestination:${topic}\ncontent-length:${body.length}\n\n${body}\0`);
  },
  good() {
    const settle = (message) => {
      message.ack();
      client.deactivate();
    };
    client.subscribe(topic, settle, { ack: "client-individual" });
    client.publish({ destination: topic, body: "héllo ".repeat(100) });
  },
  // It subscribes again after each reconnection, as stomp.js leaves to the application.
  steady() {
    client.subscribe("/queue/" + process.argv[4], (message) => message.ack(), { ack: "client-individual", "x-expires": 60000 });
  },
};

client.onConnect = behaviours[name];
if (name === "steady") client.reconnectDelay = 50;
client.activate();
