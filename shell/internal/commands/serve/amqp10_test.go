//go:build !windows

package serve_test

import (
	"net"
	"net/url"
	"regexp"
	"testing"

	"stompsh/gateway/formats/amqp10"
	"stompsh/shell/internal/shelltest"
)

func TestAReceiverWithoutCreditIsNamed(t *testing.T) {
	t.Parallel()
	v := shelltest.OpenTerminal(t, 200, 50).Types("listen --amqp 0 --http 0\rtrace on\r").Shows("> trace on")
	address := regexp.MustCompile(`amqp://\S+`).FindString(v.Text())
	on := []string{"-b", address, "--api", regexp.MustCompile(`http://[^/\s]+`).FindString(v.Text())}
	shelltest.Run("queue declare jobs\nsend jobs one", on...).Want(t, 0)

	conn := shelltest.OrFatal(new(net.Dialer).DialContext(t.Context(), "tcp", shelltest.OrFatal(url.Parse(address))(t).Host))(t)
	defer func() { _ = conn.Close() }()
	w := amqp10.Writer{Bytes: []byte(amqp10.SASLHeader)}
	w.Frame(0, &amqp10.SASLInit{Mechanism: "ANONYMOUS"})
	w.Bytes = append(w.Bytes, amqp10.ProtocolHeader...)
	w.Frame(0, &amqp10.Open{Properties: amqp10.Map{}.With("connection_name", amqp10.String("worker"))})
	w.Frame(0, &amqp10.Begin{IncomingWindow: 100})
	w.Frame(0, &amqp10.Attach{IsReceiver: true, Source: &amqp10.Source{Terminus: amqp10.Terminus{Address: "/queues/jobs"}}})
	shelltest.OrFatal(conn.Write(w.Bytes))(t)

	shelltest.Run("expect queue jobs consumers=1 --within 30s\nconnections\nconsumers\nwhy jobs", on...).
		Want(t, 0, "AMQP 1-0", "blocked: no credit", "worker has given no credit")
	v.Shows("attach").Types("why jobs\r").Shows("worker has given no credit")
}
