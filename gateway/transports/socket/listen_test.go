package socket

import (
	"errors"
	"fmt"
	"net"
	"testing"
)

func listen(t *testing.T, address string) (net.Listener, error) {
	t.Helper()
	at, err := ParseListenAddress(address)
	if err != nil {
		t.Fatal(err)
	}
	l, err := at.Listen()
	if err == nil {
		t.Cleanup(func() { _ = l.Close() })
	}
	return l, err
}

func TestLocalhostIsBothLoopbackAddresses(t *testing.T) {
	for address, isBoth := range map[string]bool{"0": true, "localhost:0": true, "127.0.0.1:0": false} {
		l, err := listen(t, address)
		if err != nil {
			t.Fatal(err)
		}
		port := l.Addr().(*net.TCPAddr).Port
		want := []string{fmt.Sprint("127.0.0.1:", port)}
		if isBoth && hasIPv6Loopback() {
			want = append(want, fmt.Sprint("[::1]:", port))
		}
		if got := Addresses(l); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("%s listens at %v, want %v", address, got, want)
		}
		for _, to := range want {
			client, err := Dial(t.Context(), to, nil)
			if err != nil {
				t.Fatal(err)
			}
			served, err := l.Accept()
			if err != nil || served.RemoteAddr().String() != client.LocalAddr().String() {
				t.Fatalf("the client of %s was not accepted: %v", to, err)
			}
			_ = client.Close()
			_ = served.Close()
		}
		_ = l.Close()
		if _, err := l.Accept(); !errors.Is(err, net.ErrClosed) {
			t.Errorf("after Close, Accept gave %v", err)
		}
	}
}

func TestAPortThatIsTakenOnIPv6IsRefused(t *testing.T) {
	if !hasIPv6Loopback() {
		t.Skip("this machine has no IPv6")
	}
	other, err := listen(t, "[::1]:0")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := listen(t, fmt.Sprint(other.Addr().(*net.TCPAddr).Port)); err == nil {
		t.Error("half of localhost's clients would reach another program")
	}
}
