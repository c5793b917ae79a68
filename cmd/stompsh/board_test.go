//go:build bench && linux

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// askEvery is the page's pause between two questions.
const askEvery = 250 * time.Millisecond

// boardServer is a stompsh serve with a board.
type boardServer struct {
	stomp, api string
	pid        int
}

// serveBoard gives it so many queues, each bound to amq.fanout.
func serveBoard(b *testing.B, queues int) (s boardServer) {
	var steps strings.Builder
	for n := range queues {
		fmt.Fprintf(&steps, "queue declare q%d\nbind amq.fanout q%[1]d\n", n)
	}
	cmd := exec.Command(program, "serve", "--stomp", "0", "--http", "0", "--max-memory", "8GiB", "--init", file(b, steps.String()))
	out := bufio.NewScanner(must(cmd.StdoutPipe()))
	check(cmd.Start())
	b.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	for (s.stomp == "" || s.api == "") && out.Scan() {
		if address, found := strings.CutPrefix(out.Text(), "listening on http://"); found {
			s.api = address
		} else if address, found := strings.CutPrefix(out.Text(), "listening on "); found {
			s.stomp = address
		}
	}
	s.pid = cmd.Process.Pid
	return s
}

// processorTime returns the milliseconds for which the server runs during some work.
func (s boardServer) processorTime(work func()) float64 {
	read := func() (ms float64) {
		for _, thread := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", s.pid))) {
			ms += must(strconv.ParseFloat(strings.Fields(string(must(os.ReadFile(thread))))[0], 64)) / 1e6
		}
		return ms
	}
	before := read()
	work()
	return read() - before
}

// boardPage asks as the real page does.
type boardPage struct {
	api  string
	last struct {
		Version, Digest              string
		LastMove, Unrecorded, Missed int
	}
}

// ask returns the bytes of the answer, with its headers.
func (p *boardPage) ask() float64 {
	query := url.Values{"version": {p.last.Version}, "digest": {p.last.Digest}}
	if p.last.Digest != "" {
		query.Set("after", strconv.Itoa(p.last.LastMove))
		query.Set("unrecorded", strconv.Itoa(p.last.Unrecorded))
	}
	response, err := pageClient.Get("http://guest:guest@" + p.api + "/board/state?" + query.Encode())
	check(err)
	defer func() { _ = response.Body.Close() }()
	whole := must(httputil.DumpResponse(response, true))
	p.last.Missed = 0
	check(json.NewDecoder(response.Body).Decode(&p.last))
	return float64(len(whole))
}

// pageClient keeps a connection for each page, as browsers do.
var pageClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 30}}

// open returns pages that have had their first answer.
func (s boardServer) open(count int) (pages []*boardPage) {
	for range count {
		p := &boardPage{api: s.api}
		p.ask()
		pages = append(pages, p)
	}
	return pages
}

// watchedBy returns a measure that is taken while pages go on asking, each at its own time.
func watchedBy(pages []*boardPage, measure func() float64) func() float64 {
	return func() float64 {
		for _, p := range pages {
			for had := -1; had != p.last.LastMove; p.ask() {
				had = p.last.LastMove // What the other side's turn has left is no part of this one.
			}
		}
		ctx, stop := context.WithCancel(context.Background())
		var asking sync.WaitGroup
		for n, p := range pages {
			asking.Go(func() {
				for time.Sleep(askEvery * time.Duration(n) / time.Duration(len(pages))); ctx.Err() == nil; time.Sleep(askEvery) {
					p.ask()
				}
			})
		}
		defer asking.Wait()
		defer stop()
		return measure()
	}
}

// BenchmarkBoard measures what the board costs a flood of STOMP messages, and what it sends to how many pages.
func BenchmarkBoard(b *testing.B) {
	const flood = 500_000
	small, large := serveBoard(b, 4), serveBoard(b, 1000)
	rate := func() float64 { return stompRate(small.stomp, flood) }
	work := func(s boardServer) func() float64 {
		return func() float64 { return s.processorTime(func() { stompRate(s.stomp, 4*flood) }) }
	}
	stalled := func() float64 {
		conn := must(net.Dial("tcp", small.api))
		defer func() { _ = conn.Close() }()
		request := must(http.NewRequest(http.MethodGet, "http://"+small.api+"/board/state", strings.NewReader("")))
		request.SetBasicAuth("guest", "guest")
		check(request.Write(conn))
		return rate()
	}
	b.Run("open", row{unit: "msg/s", rounds: 25, ours: watchedBy(small.open(1), rate), peer: rate, higherIsBetter: true, target: 0.9}.report)
	b.Run("stalled", row{unit: "msg/s", rounds: 25, ours: stalled, peer: rate, higherIsBetter: true, target: 0.95}.report)
	b.Run("cpu", row{unit: "ms", rounds: 7, ours: watchedBy(small.open(1), work(small)), peer: work(small), target: 1.1}.report)
	b.Run("cpu-1000-queues", row{unit: "ms", rounds: 7, ours: watchedBy(large.open(1), work(large)), peer: work(large), target: 1.1}.report)
	b.Run("cpu-30-pages", row{unit: "ms", rounds: 7, ours: watchedBy(small.open(30), work(small)), peer: work(small), target: 1.25}.report)
	b.Run("idle-bytes", idleBytes(serveBoard(b, 1000)).report)
	classroom := serveBoard(b, 4)
	b.Run("burst-30-pages", row{unit: "ms", rounds: 5, ours: classroom.burstSeenBy(30), peer: classroom.burstSeenBy(1), target: 2}.report)
}

// idleBytes compares a second of answers with the first one. The page's own files are not counted.
func idleBytes(s boardServer) row {
	idle := func() (bytes float64) {
		p := s.open(1)[0]
		for range time.Second / askEvery {
			time.Sleep(askEvery)
			bytes += p.ask()
		}
		return bytes
	}
	return row{unit: "bytes", rounds: 3, ours: idle, peer: func() float64 { return (&boardPage{api: s.api}).ask() }, target: 0.02}
}

// burstSeenBy times a burst of 200 to a fanout, until the last of so many pages has had every move. It panics if one misses any.
func (s boardServer) burstSeenBy(count int) func() float64 {
	const burst = 200
	return func() float64 {
		time.Sleep(askEvery) // The board is then due to look.
		pages := s.open(count)
		from := dialSTOMP(s.stomp)
		defer func() { _ = from.Close() }()
		return timed(func() {
			var asking sync.WaitGroup
			for _, p := range pages {
				asking.Go(func() {
					for goal := p.last.LastMove + burst; p.last.LastMove < goal; {
						time.Sleep(askEvery)
						if p.ask(); p.last.Missed > 0 {
							panic("a page has missed some of a burst")
						}
					}
				})
			}
			for range burst - 1 {
				must(from.WriteString("SEND\ndestination:/exchange/amq.fanout\n\nnews\x00"))
			}
			from.ask("SEND\ndestination:/exchange/amq.fanout\nreceipt:last", "RECEIPT")
			asking.Wait()
		})
	}
}
