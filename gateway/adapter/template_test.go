package adapter

import (
	"reflect"
	"testing"

	"stompsh/frames"
	"stompsh/gateway/broker"
)

// haveLikeHeads lists the properties one by one, so this fails if a new one is left out.
func TestAnyChangedPropertyMakesHeadsUnlike(t *testing.T) {
	plain := broker.Delivery{Message: &broker.Message{}}
	for _, property := range reflect.VisibleFields(reflect.TypeFor[broker.Properties]()) {
		changed := &broker.Message{}
		value := reflect.ValueOf(&changed.Properties).Elem().FieldByIndex(property.Index)
		switch value.Kind() {
		case reflect.String:
			value.SetString("x")
		case reflect.Bool:
			value.SetBool(true)
		case reflect.Slice:
			value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		default:
			value.Set(reflect.ValueOf(1).Convert(value.Type()))
		}
		if haveLikeHeads(plain, broker.Delivery{Message: changed}) {
			t.Errorf("%s is not compared", property.Name)
		}
	}
}

func TestTemplateGivesTheSameBytesAsABuiltFrame(t *testing.T) {
	forged := broker.Table{{Name: "ack", Value: broker.String("0")}, {Name: "note", Value: broker.String("a:0")}}
	message := &broker.Message{RoutingKey: "q", Body: []byte("a\x00b"), Properties: broker.Properties{Headers: forged}}
	d := broker.Delivery{Message: message, Tag: 120}
	for _, version := range []frames.Version{frames.V10, frames.V11, frames.V12} {
		sub := &subscription{hasID: true, idPrefix: "T_ack:0@@s.1@@", hasAckHeader: version == frames.V12}
		sub.ID = "ack:0"
		var builder frameBuilder
		want, err := frames.Append(nil, builder.frame(sub, d), version)
		if err != nil {
			t.Fatal(err)
		}
		run := template{last: d, pieces: builder.encodeHead(sub, d, version)}
		if got := run.appendLast(nil); string(got) != string(want) {
			t.Errorf("in STOMP %s got %q, want %q", version, got, want)
		}
	}
}
