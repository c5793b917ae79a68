package amqp10

import (
	"bytes"
	"reflect"
	"testing"
)

func FuzzPlainTransfersAreTheWalkers(f *testing.F) {
	for _, n := range []uint32{0, 7, 70000} {
		t := &Transfer{Handle: n, DeliveryID: Some(n), DeliveryTag: []byte("tag")[:n%4], MessageFormat: Some(n), Settled: n == 7, More: n == 0}
		body := append(appendComposite(nil, t), "payload"...)
		if _, ok := new(Transfer).readPlain(body); !ok {
			f.Errorf("%+v is not read as plain", t)
		}
		for i := range body {
			f.Add(body[:i])
			f.Add(append(append(body[:i:i], codeNull), body[i+1:]...))
		}
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var got, want Transfer
		payload, ok := got.readPlain(body)
		if !ok {
			return
		}
		w := walker{decoder: decoder{in: body}}
		w.descriptor()
		w.readFields(&want)
		if w.err != nil || !reflect.DeepEqual(got, want) || !bytes.Equal(payload, w.in) {
			t.Fatalf("read %+v and %q, want %+v and %q, %v", got, payload, want, w.in, w.err)
		}
		if got.isPlain() && !bytes.Equal(got.appendPlain(nil), appendComposite(nil, &want)) {
			t.Fatalf("wrote %x, want %x", got.appendPlain(nil), appendComposite(nil, &want))
		}
	})
}
