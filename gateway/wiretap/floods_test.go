//go:build floods

package wiretap

import (
	"errors"
	"net"
	"os"
	"testing"
	"time"
)

func TestAClientThatOnlyWritesLearnsThatTheBrokerHasGone(t *testing.T) {
	t.Parallel()
	_, client, server := throughProxy(t, STOMP)
	flood := func(conn net.Conn, limit time.Duration) (err error) {
		_ = conn.SetWriteDeadline(time.Now().Add(limit))
		for piece := make([]byte, copySize); err == nil; {
			_, err = conn.Write(piece)
		}
		return err
	}
	_ = flood(server, time.Second)
	_ = server.(*net.TCPConn).SetLinger(0)
	_ = server.Close()
	if err := flood(client, 4*drainTimeout); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the client is still stuck in its write")
	}
}
