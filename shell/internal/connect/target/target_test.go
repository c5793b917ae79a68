package target

import (
	"strings"
	"testing"

	"stompsh/gateway"
)

func TestAddressesAndTheirCapabilities(t *testing.T) {
	for _, test := range []struct {
		url, api, description string
		capabilities          Capability
	}{
		{"embedded", "", "the embedded engine", Control | AMQP | Topology | Admin},
		{"amqp://u:p@a,b:1/v", "", "a,b:1 (a:5672,b:1) over AMQP, vhost v", Live | Lasting | AMQP | Topology},
		{"amqp://a,", "", "a:5672 over AMQP, vhost /", Live | Lasting | AMQP | Topology},
		{"stomp://a", "", "a:61613 over STOMP, vhost /", Live | Lasting},
		{"wss://a/ws", "http://a", "a:443 over STOMP, vhost /", Live | Lasting},
	} {
		address, err := ParseAddress(test.url)
		if err != nil {
			t.Fatal(err)
		}
		address.API = test.api
		address.ReadOnly = true
		target, err := New(address, gateway.EngineOptions{}) // This connects to nothing.
		if err != nil {
			t.Fatal(err)
		}
		if target.Description() != test.description || target.capabilities != test.capabilities {
			t.Errorf("%s is %q, with capabilities %b", test.url, target.Description(), target.capabilities)
		}
		if target.RequireWrite("write") == nil {
			t.Errorf("%s may be written to", test.url)
		}
		_ = target.Close()
	}
}

func TestErrorsQuoteNoPassword(t *testing.T) {
	for _, url := range []string{"u:secret@a", "ftp://u:secret@a", "amqp://u:secret#@a", "amqp://u:secret@a:x"} {
		if _, err := ParseAddress(url); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", url, err)
		}
	}
}
