package board

import (
	"strings"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/journal"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/text/secret"
)

func TestNoRouteIsGuessedFromWhatIsHidden(t *testing.T) {
	own, err := target.New(target.Address{Protocol: target.Embedded}, engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = own.Close() })
	conn, err := own.Broker.Connect(t.Context(), broker.Login{Vhost: "/"}, broker.NoWatcher{})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := conn.DeclareQueue(t.Context(), broker.Queue{Name: "paid", Durable: true}); err != nil {
		t.Fatal(err)
	}
	header := func(name, value string) broker.Table { return broker.Table{{Name: name, Value: broker.String(value)}} }
	binding := broker.Binding{Source: "amq.headers", To: broker.KindQueue, Destination: "paid", Arguments: header("token", "sesame-1234")}
	if err := conn.Bind(t.Context(), binding); err != nil {
		t.Fatal(err)
	}
	v := &visit{Board: New(own, &secret.Masker{})}
	for m, isHidden := range map[*broker.Message]bool{
		{Exchange: "amq.headers", Properties: broker.Properties{Headers: header("token", secret.Mask)}}:                true,
		{Exchange: "amq.headers", Properties: broker.Properties{Headers: header(journal.HeadersLeftOut, "too large")}}: true,
		{Exchange: "amq.topic", RoutingKey: "a." + secret.Mask}:                                                        true,
		{Exchange: "amq.headers", Properties: broker.Properties{Headers: header("cookie", secret.Mask)}}:               false,
		{RoutingKey: "paid", Properties: broker.Properties{Headers: header("token", secret.Mask)}}:                     false,
	} {
		answer, err := v.explain(t.Context(), "/", m)
		if err != nil || strings.Contains(strings.Join(answer.Lines, " "), "hidden here") != isHidden {
			t.Errorf("%+v: %q, %v", *m, answer.Lines, err)
		}
	}
}
