package shelltest

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

func BoardState(t *testing.T, api, login, vhost string) Result {
	t.Helper()
	return askBoard(t, WithLogin(api, login)+"/board/state?vhost="+vhost)
}

// BoardMessage asks a board for the detail of one message.
func BoardMessage(t *testing.T, api, login, vhost string, number int) Result {
	t.Helper()
	return askBoard(t, WithLogin(api, login)+"/board/message?vhost="+vhost+"&number="+strconv.Itoa(number))
}

func askBoard(t *testing.T, url string) Result {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(response.Body)
	return Result{response.StatusCode, string(text)}
}

type RawSTOMP struct {
	*net.TCPConn
	In *bufio.Reader
}

func DialRawSTOMP(t *testing.T, url string, headers ...string) RawSTOMP {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "stomp://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	c := RawSTOMP{conn.(*net.TCPConn), bufio.NewReader(conn)}
	c.Ask(strings.Join(append([]string{"CONNECT\naccept-version:1.2"}, headers...), "\n"))
	return c
}

// Ask sends a frame without a body, and returns the next one that comes.
func (c RawSTOMP) Ask(head string) string {
	_, _ = io.WriteString(c, head+"\nreceipt:r\n\n\x00") // If that fails, no answer comes.
	answer, _ := c.In.ReadString(0)
	return answer
}

// Flood sends numbered frames until the server ends the connection, or stops reading.
func (c RawSTOMP) Flood(count int, format string) {
	for i := range count {
		_ = c.SetWriteDeadline(time.Now().Add(time.Second))
		if _, err := fmt.Fprintf(c, format+"\x00", i); err != nil {
			return
		}
	}
}

func QuorumWithLimit(limit int32) amqp.Table {
	return amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": limit}
}

// OutsideClient returns a channel in confirm mode. It declares the queues, and deletes them when the test ends.
func OutsideClient(t *testing.T, url string, queues ...string) *amqp.Channel {
	conn := OrFatal(amqp.Dial(url))(t)
	ch := OrFatal(conn.Channel())(t)
	OrFatal(0, ch.Confirm(false))(t)
	for _, name := range queues {
		OrFatal(ch.QueueDeclare(name, true, false, false, false, nil))(t)
	}
	t.Cleanup(func() {
		for _, name := range queues {
			_, _ = ch.QueueDelete(name, false, false, false)
		}
		_ = conn.Close()
	})
	return ch
}
