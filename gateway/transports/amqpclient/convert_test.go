package amqpclient

import (
	"errors"
	"io"
	"net"
	"reflect"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway/broker"
)

func TestFieldsKeepTheirTypes(t *testing.T) {
	for _, test := range []struct {
		value broker.Value
		field any
	}{
		{broker.String("s"), "s"},
		{broker.Bytes{0, 1}, []byte{0, 1}},
		{broker.Bool(true), true},
		{broker.Int8(-1), int8(-1)},
		{broker.Uint8(255), uint8(255)},
		{broker.Int16(-2), int16(-2)},
		{broker.Uint16(2), uint16(2)},
		{broker.Int32(-3), int32(-3)},
		{broker.Uint32(3), uint32(3)},
		{broker.Int(-4), int64(-4)},
		{broker.Float32(1.5), float32(1.5)},
		{broker.Float(2.5), 2.5},
		{broker.Timestamp(60), time.Unix(60, 0)},
		{broker.Decimal{Scale: 2, Digits: 150}, amqp.Decimal{Scale: 2, Value: 150}},
		{broker.Void{}, nil},
		{broker.Array{broker.Int(1), broker.Void{}}, []any{int64(1), nil}},
		{
			broker.Table{{Name: "a", Value: broker.Int(1)}, {Name: "b", Value: broker.String("x")}},
			amqp.Table{"b": "x", "a": int64(1)},
		},
	} {
		if got := toField(test.value); !reflect.DeepEqual(got, test.field) {
			t.Errorf("toField(%#v) = %#v", test.value, got)
		}
		if got := fromField(test.field); !reflect.DeepEqual(got, test.value) {
			t.Errorf("fromField(%#v) = %#v", test.field, got)
		}
	}
}

func TestFirstOfARepeatedNameWins(t *testing.T) {
	got := toTable(broker.Table{{Name: "a", Value: broker.Int(1)}, {Name: "a", Value: broker.Int(2)}})
	if !reflect.DeepEqual(got, amqp.Table{"a": int64(1)}) {
		t.Errorf("got %v", got)
	}
}

func TestEveryPropertyIsConverted(t *testing.T) {
	m := &broker.Message{Exchange: "x", RoutingKey: "key", Body: []byte("body"), Properties: broker.Properties{
		ContentType: "text/plain", ContentEncoding: "gzip", CorrelationID: "correlation", ReplyTo: "replies",
		Expiration: "500", MessageID: "id", Type: "order", UserID: "user", AppID: "app",
		Timestamp: 60, DeliveryMode: broker.Persistent, Priority: 3, HasPriority: true,
		Headers: broker.Table{{Name: "h", Value: broker.String("v")}},
	}}
	publishing := amqp.Publishing{
		ContentType: "text/plain", ContentEncoding: "gzip", CorrelationId: "correlation", ReplyTo: "replies",
		Expiration: "500", MessageId: "id", Type: "order", UserId: "user", AppId: "app",
		Timestamp: time.Unix(60, 0), DeliveryMode: 2, Priority: 3,
		Headers: amqp.Table{"h": "v"}, Body: []byte("body"),
	}
	if got := toPublishing(m); !reflect.DeepEqual(got, publishing) {
		t.Errorf("toPublishing = %+v", got)
	}

	got := fromDelivery(&amqp.Delivery{
		ContentType: "text/plain", ContentEncoding: "gzip", CorrelationId: "correlation", ReplyTo: "replies",
		Expiration: "500", MessageId: "id", Type: "order", UserId: "user", AppId: "app",
		Timestamp: time.Unix(60, 0), DeliveryMode: 2, Priority: 3,
		Headers: amqp.Table{"h": "v"}, Body: []byte("body"),
		Exchange: "x", RoutingKey: "key", DeliveryTag: 7, Redelivered: true,
	})
	if !reflect.DeepEqual(got, broker.Delivery{Message: m, Tag: 7, Redelivered: true}) {
		t.Errorf("fromDelivery = %+v, with %+v", got, got.Message)
	}
}

func TestPriorityZeroDiffersFromNone(t *testing.T) {
	for _, hasPriority := range []bool{true, false} {
		sent := toPublishing(&broker.Message{Properties: broker.Properties{HasPriority: hasPriority}})
		got := fromDelivery(&amqp.Delivery{Headers: sent.Headers, Priority: sent.Priority, Timestamp: sent.Timestamp})
		if got.HasPriority != hasPriority || len(got.Headers) != 0 || got.Timestamp != 0 {
			t.Errorf("HasPriority %t came back as %+v", hasPriority, got.Properties)
		}
	}
}

func TestTranslateError(t *testing.T) {
	missing := &amqp.Error{Code: 404, Reason: "NOT_FOUND - no queue 'q' in vhost '/'", Server: true}
	if got := translateError(missing); !reflect.DeepEqual(got, broker.RefuseMissing(broker.KindQueue, "q", "/")) {
		t.Errorf("a broker's reply became %#v", got)
	}
	for _, lost := range []error{
		amqp.ErrClosed,
		&amqp.Error{Code: 320, Reason: "CONNECTION_FORCED - shutdown", Server: true},
		&amqp.Error{Code: 501, Reason: "EOF"},
		&net.OpError{Op: "write", Err: io.ErrClosedPipe},
	} {
		if got := translateError(lost); !errors.Is(got, broker.ErrClosed) || broker.CodeOf(got) != 0 {
			t.Errorf("%v became %#v, not a lost connection", lost, got)
		}
	}
	if got := translateError(nil); got != nil {
		t.Errorf("nil became %v", got)
	}
}
