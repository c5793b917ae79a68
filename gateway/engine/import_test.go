package engine

import (
	"bytes"
	"strings"
	"testing"

	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/formats/definitions"
)

func TestImportKeepsToTheQueueLimit(t *testing.T) {
	vhost := startEngine(t, Options{}).View("/")
	load := func(text string) ([]string, error) {
		return vhost.Import(t.Context(), brokertest.Must(definitions.Parse([]byte(text))))
	}
	remarks, err := load(`{"queues": [{"name": "a"}, {"name": "b"}],
		"parameters": [{"component": "vhost-limits", "name": "limits", "value": {"max-queues": 1}}]}`)
	if err == nil || len(remarks) != 1 || !strings.Contains(remarks[0], "queue 'b' was left out") {
		t.Errorf("got %q, %v", remarks, err)
	}
	if _, err := load(`{"queues": [{"name": "a"}]}`); err != nil {
		t.Errorf("a queue that exists was counted: %v", err)
	}
	_, err = load(`{"exchanges": [{"name": "x", "type": "fanout"}], "queues": [{"name": "c"}]}`)
	if d := brokertest.Must(vhost.Export(t.Context(), false))[0]; err == nil || len(d.Exchanges) > 0 {
		t.Errorf("got %v, and the exchanges %v", err, d.Exchanges)
	}
}

// FuzzDefinitions checks that what is read can be written and read back the same, and that importing it ends.
func FuzzDefinitions(f *testing.F) {
	f.Add([]byte(`{"vhosts":[{"name":"v","metadata":{"default_queue_type":"quorum"}}],
"exchanges":[{"vhost":"v","name":"x","type":"topic","durable":true,"arguments":{"alternate-exchange":"x"}}],
"queues":[{"vhost":"v","name":"q","durable":true,"type":"stream","arguments":{"x-max-age":"1D","a":[1.5,null,{"b":true}]}}],
"bindings":[{"vhost":"v","source":"x","destination":"q","destination_type":"queue","routing_key":"#.a","arguments":{}}],
"policies":[{"vhost":"v","name":"p","pattern":"^(?!x)","definition":{"max-length":3}}],
"parameters":[{"vhost":"v","component":"operator_policy","name":"o","value":{"pattern":"q","apply-to":"queues","priority":0,"definition":{"expires":9}}}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		all, err := definitions.Parse(text)
		if err != nil {
			return
		}
		once := brokertest.Must(definitions.Format(brokertest.Must(definitions.Parse(brokertest.Must(definitions.Format(all))))))
		if twice := brokertest.Must(definitions.Format(brokertest.Must(definitions.Parse(once)))); !bytes.Equal(once, twice) {
			t.Fatalf("%s\nbecame\n%s", once, twice)
		}
		vhost := startEngine(t, Options{StopClock: true}).View("/")
		_, _ = vhost.Import(t.Context(), all) // it may refuse
		brokertest.Must(definitions.Format(brokertest.Must(vhost.Export(t.Context(), true))))
	})
}
