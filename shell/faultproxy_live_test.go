//go:build live

package shell

import (
	"net"
	"strings"
	"sync"
	"testing"
	"time"
)

// fault is what a proxy does to a connection when its time comes.
type fault string

const (
	cut       fault = "cut"
	stall     fault = "stall"
	halfClose fault = "half-close"
)

// proxy stands between the shell and a broker on this machine.
type proxy struct {
	url     string
	strikes chan struct{}

	mu sync.Mutex
	// The fault strikes every connection once the shell has sent trigger, which is then not passed on.
	fault   fault
	trigger string
	struck  bool
	// written counts the shell's writes. The fault also strikes at the one numbered fatal.
	written, fatal int
	clients        []*net.TCPConn
}

func newProxy(t *testing.T, url string, f fault, trigger string) *proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	target := strings.TrimSuffix(hostOf(url), "/ws")
	p := &proxy{url: strings.Replace(url, target, listener.Addr().String(), 1), fault: f, trigger: trigger, strikes: make(chan struct{}, 1)}
	t.Cleanup(func() {
		_ = listener.Close()
		p.strike(cut)
	})
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			p.mu.Lock()
			p.clients = append(p.clients, client.(*net.TCPConn))
			p.mu.Unlock()
			if server, err := net.Dial("tcp", target); err == nil {
				go p.copy(server, client, true)
				go p.copy(client, server, false)
			}
		}
	}()
	return p
}

func (p *proxy) copy(to, from net.Conn, fromShell bool) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if fromShell && n > 0 && p.isDue(string(buffer[:n])) {
			p.strike(p.fault)
		}
		p.mu.Lock()
		struck := p.struck
		p.mu.Unlock()
		if !struck {
			_, _ = to.Write(buffer[:n])
		}
		if err != nil {
			if !struck || fromShell {
				_ = to.Close()
			}
			return
		}
	}
}

func (p *proxy) isDue(write string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.written++
	return p.written == p.fatal || p.trigger != "" && strings.Contains(write, p.trigger)
}

func (p *proxy) writes() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.written
}

func (p *proxy) strikeAtWrite(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fatal = n
}

func (p *proxy) strike(f fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.struck = true
	select {
	case p.strikes <- struct{}{}:
	default:
	}
	for _, client := range p.clients {
		switch f {
		case cut:
			_ = client.Close()
		case halfClose:
			_ = client.CloseWrite()
		case stall:
		}
	}
}

func (p *proxy) heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.struck = false
	p.clients = nil
}

func (p *proxy) awaitStrike(t *testing.T) {
	t.Helper()
	select {
	case <-p.strikes:
	case <-time.After(patience):
		t.Fatalf("the shell never sent %q", p.trigger)
	}
}
