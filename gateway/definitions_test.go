package gateway_test

import (
	"bytes"
	"testing"

	"stompsh/gateway"
	"stompsh/gateway/formats/definitions"
)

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
		once := must(definitions.Format(must(definitions.Parse(must(definitions.Format(all))))))
		if twice := must(definitions.Format(must(definitions.Parse(once)))); !bytes.Equal(once, twice) {
			t.Fatalf("%s\nbecame\n%s", once, twice)
		}
		vhost := newEngine(t, gateway.EngineOptions{StopClock: true}).View("/")
		_, _ = vhost.Import(t.Context(), all) // it may refuse
		must(definitions.Format(must(vhost.Export(t.Context(), true))))
	})
}
