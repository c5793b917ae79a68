package shelltest

import (
	"net"
	"strings"
	"sync"
	"testing"
	"time"
)

// Fault is what a proxy does to a connection when its time comes.
type Fault string

const (
	Cut       Fault = "cut"
	Stall     Fault = "stall"
	HalfClose Fault = "half-close"
)

// FaultProxy stands between the shell and a broker on this machine.
type FaultProxy struct {
	URL     string
	strikes chan struct{}

	mu sync.Mutex
	// The fault strikes every connection once the shell has sent trigger, which is then not passed on.
	fault   Fault
	trigger string
	struck  bool
	// written counts the shell's writes. The fault also strikes at the one numbered fatal.
	written, fatal int
	clients        []*net.TCPConn
}

func NewFaultProxy(t *testing.T, url string, f Fault, trigger string) *FaultProxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	target := strings.TrimSuffix(HostOf(url), "/ws")
	p := &FaultProxy{URL: strings.Replace(url, target, listener.Addr().String(), 1), fault: f, trigger: trigger, strikes: make(chan struct{}, 1)}
	t.Cleanup(func() {
		_ = listener.Close()
		p.Strike(Cut)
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

func (p *FaultProxy) copy(to, from net.Conn, fromShell bool) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if fromShell && n > 0 && p.isDue(string(buffer[:n])) {
			p.Strike(p.fault)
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

func (p *FaultProxy) isDue(write string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.written++
	return p.written == p.fatal || p.trigger != "" && strings.Contains(write, p.trigger)
}

func (p *FaultProxy) Writes() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.written
}

func (p *FaultProxy) StrikeAtWrite(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fatal = n
}

func (p *FaultProxy) Strike(f Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.struck = true
	select {
	case p.strikes <- struct{}{}:
	default:
	}
	for _, client := range p.clients {
		switch f {
		case Cut:
			_ = client.Close()
		case HalfClose:
			_ = client.CloseWrite()
		case Stall:
		}
	}
}

func (p *FaultProxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.struck = false
	p.clients = nil
}

func (p *FaultProxy) AwaitStrike(t *testing.T) {
	t.Helper()
	select {
	case <-p.strikes:
	case <-time.After(Patience):
		t.Fatalf("the shell never sent %q", p.trigger)
	}
}
