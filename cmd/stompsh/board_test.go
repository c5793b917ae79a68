//go:build bench && linux

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// BenchmarkBoard measures how much the board slows STOMP: with a page that polls as the real one does,
// and with a page that has stopped reading.
func BenchmarkBoard(b *testing.B) {
	cmd := exec.Command(program, "serve", "--stomp", "0", "--http", "0", "--max-memory", "8GiB")
	out := must(cmd.StdoutPipe())
	check(cmd.Start())
	b.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	var stomp, api string
	must(fmt.Fscanf(bufio.NewReader(out), "listening on stomp://%s\nlistening on http://%s\n", &stomp, &api))
	alone := func() float64 { return stompRate("stomp://"+stomp, 500_000) }
	watched := func() float64 {
		ctx, stop := context.WithCancel(b.Context())
		defer stop()
		go func() {
			for ; ctx.Err() == nil; time.Sleep(250 * time.Millisecond) {
				response, err := http.Get("http://guest:guest@" + api + "/board/state")
				check(err)
				must(io.Copy(io.Discard, response.Body))
				check(response.Body.Close())
			}
		}()
		return alone()
	}
	stalled := func() float64 {
		conn := must(net.Dial("tcp", api))
		defer func() { _ = conn.Close() }()
		request := must(http.NewRequest(http.MethodGet, "http://"+api+"/board/state", strings.NewReader("")))
		request.SetBasicAuth("guest", "guest")
		check(request.Write(conn))
		return alone()
	}
	b.Run("open", row{unit: "msg/s", rounds: 25, ours: watched, peer: alone, higherIsBetter: true, target: 0.9}.report)
	b.Run("stalled", row{
		unit: "msg/s", rounds: 25, ours: stalled, peer: alone, higherIsBetter: true, target: 0.95,
	}.report)
}
