package broker_test

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"stompsh/gateway/broker"
)

func field(name string, value broker.Value) broker.Field {
	return broker.Field{Name: name, Value: value}
}

func TestEquivalent(t *testing.T) {
	a := field("a", broker.Int(1))
	b := field("b", broker.String("x"))
	for _, test := range []struct {
		left, right broker.Value
		want        bool
	}{
		{broker.Int8(1), broker.Uint32(1), true},
		{broker.Int(1), broker.Int(2), false},
		{broker.Int(1), broker.String("1"), false},
		{broker.Int(1), broker.Float(1), false},
		{broker.Bytes("x"), broker.Bytes("x"), true},
		{broker.Bytes("x"), broker.String("x"), false},
		{broker.Table{a, b}, broker.Table{b, a}, true},
		{broker.Table{a, b}, broker.Table{a}, false},
		{broker.Array{a.Value, b.Value}, broker.Array{b.Value, a.Value}, false},
		{nil, nil, true},
		{nil, broker.Void{}, false},
	} {
		if got := broker.Equivalent(test.left, test.right); got != test.want {
			t.Errorf("Equivalent(%#v, %#v) = %t", test.left, test.right, got)
		}
		if got := broker.Equivalent(test.right, test.left); got != test.want {
			t.Errorf("Equivalent(%#v, %#v) = %t", test.right, test.left, got)
		}
	}
}

func TestText(t *testing.T) {
	for want, value := range map[string]broker.Value{
		"plain":                broker.String("plain"),
		"0x00ff":               broker.Bytes{0, 255},
		"1970-01-01T00:01:00Z": broker.Timestamp(60),
		"-1.50":                broker.Decimal{Scale: 2, Digits: -150},
		"null":                 broker.Void{},
		`[1,2.0,"NaN","s"]`:    broker.Array{broker.Int(1), broker.Float(2), broker.Float(math.NaN()), broker.String("s")},
	} {
		if got := broker.Text(value); got != want {
			t.Errorf("Text(%#v) = %s, want %s", value, got, want)
		}
	}
}

func TestWithLeavesTheOriginalTable(t *testing.T) {
	original := broker.Table{field("a", broker.Int(1)), field("b", broker.Int(2))}
	if got := broker.Text(original.With("a", broker.Int(3))); got != `{"b":2,"a":3}` {
		t.Errorf("With gave %s", got)
	}
	if got := broker.Text(original); got != `{"a":1,"b":2}` {
		t.Errorf("the original became %s", got)
	}
}

func TestJSONKeepsOrderAndNumberTypes(t *testing.T) {
	const text = `{"z":9007199254740993,"a":1.0,"list":[true,null,{"k":"v"}]}`
	want := broker.Table{
		field("z", broker.Int(9007199254740993)),
		field("a", broker.Float(1)),
		field("list", broker.Array{broker.Bool(true), broker.Void{}, broker.Table{field("k", broker.String("v"))}}),
	}
	got, err := broker.ParseJSON([]byte(text))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("ParseJSON = %#v, %v", got, err)
	}
	written, err := json.Marshal(want)
	if err != nil || string(written) != text {
		t.Errorf("Marshal = %s, %v", written, err)
	}
	if _, err := broker.ParseJSON([]byte(`{} 1`)); err == nil {
		t.Error("text after the value was accepted")
	}
}

func TestTableFromJSON(t *testing.T) {
	for text, valid := range map[string]bool{`{}`: true, `[]`: true, `null`: true, `[1]`: false, `"a"`: false} {
		var table broker.Table
		err := json.Unmarshal([]byte(text), &table)
		if (err == nil) != valid || len(table) != 0 {
			t.Errorf("%s gave %v, %v", text, table, err)
		}
	}
}

func TestTagsAreAListOrAString(t *testing.T) {
	for text, want := range map[string]broker.Tags{
		`["administrator","monitoring"]`: {"administrator", "monitoring"},
		`"administrator, monitoring"`:    {"administrator", "monitoring"},
		`""`:                             {},
		`null`:                           {},
	} {
		var got broker.Tags
		err := json.Unmarshal([]byte(text), &got)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s gave %q, %v", text, got, err)
		}
	}
	if err := json.Unmarshal([]byte(`5`), new(broker.Tags)); err == nil {
		t.Error("a number was accepted")
	}
}

func TestAbsentCountIsNotZero(t *testing.T) {
	var info broker.QueueInfo
	if err := json.Unmarshal([]byte(`{"messages_ready":0,"consumers":null}`), &info); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(info.Ready, info.Consumers, info.Unacked); got != "0 ? ?" {
		t.Errorf("the counts are %s", got)
	}
}

func TestParseArgument(t *testing.T) {
	for _, test := range []struct {
		name, text string
		want       broker.Value // nil for an error
	}{
		{"x-message-ttl", "500", broker.Int(500)},
		{"max-length", "3", broker.Int(3)},
		{"x-single-active-consumer", "false", broker.Bool(false)},
		{"x-custom", "500", broker.String("500")},
		{"x-message-ttl", "5s", nil},
		{"x-single-active-consumer", "yes", nil},
	} {
		got, err := broker.ParseArgument(test.name, test.text)
		if got != test.want || (err != nil) != (test.want == nil) {
			t.Errorf("ParseArgument(%q, %q) = %#v, %v", test.name, test.text, got, err)
		}
	}
}

// nested returns a table with arrays inside it, to a total of depth levels.
func nested(depth int) broker.Table {
	var value broker.Value = broker.Int(1)
	for range depth - 1 {
		value = broker.Array{value}
	}
	return broker.Table{field("a", value)}
}

func TestCheck(t *testing.T) {
	const tooLong = " is 256 bytes long, and the limit is 255"
	longest := strings.Repeat("x", 255)
	long := longest + "x"
	badTable := broker.Table{field("outer", broker.Table{field(long, broker.Void{})})}
	for i, test := range []struct {
		subject interface{ Check() error }
		want    string
	}{
		{&broker.Message{RoutingKey: longest}, ""},
		{&broker.Message{RoutingKey: long}, "the routing key" + tooLong},
		{&broker.Message{Properties: broker.Properties{AppID: long}}, "app-id" + tooLong},
		{&broker.Message{Properties: broker.Properties{Headers: badTable}}, "a header or argument name" + tooLong},
		{broker.Queue{Name: long, Arguments: badTable}, "the queue name" + tooLong},
		{broker.Queue{Arguments: badTable}, "a header or argument name" + tooLong},
		{broker.Exchange{Type: broker.ExchangeType(long)}, "the exchange type" + tooLong},
		{broker.Binding{Key: long}, "the binding key" + tooLong},
		{broker.Consumption{Tag: long}, "the consumer tag" + tooLong},
		{nested(broker.MaxNesting), ""},
		{nested(broker.MaxNesting + 1), "tables and arrays are nested deeper than the limit of 64"},
	} {
		got := ""
		if err := test.subject.Check(); err != nil {
			got = strings.TrimPrefix(err.Error(), "406 precondition_failed: ")
		}
		if got != test.want {
			t.Errorf("case %d: got %q, want %q", i, got, test.want)
		}
	}
}

func TestCheckOfValidInputDoesNotAllocate(t *testing.T) {
	m := &broker.Message{RoutingKey: "key", Properties: broker.Properties{Headers: nested(3)}}
	b := broker.Binding{Source: "x", Destination: "q", Key: "key", Arguments: nested(3)}
	allocations := testing.AllocsPerRun(10, func() {
		if m.Check() != nil || b.Check() != nil {
			t.Error("valid input was refused")
		}
	})
	if allocations != 0 {
		t.Errorf("Check allocates %v times", allocations)
	}
}

func TestLimitsOfAFullQueue(t *testing.T) {
	atLimit := broker.Depth{Messages: 2, Bytes: 2}
	over := atLimit.With(1)
	for _, test := range []struct {
		queueType          broker.QueueType
		overflow           broker.Overflow
		depth              broker.Depth
		size               int
		rejects, dropsHead bool
	}{
		{broker.Classic, broker.RejectPublish, broker.Depth{Messages: 1, Bytes: 1}, 9, false, false},
		{broker.Classic, broker.RejectPublish, broker.Depth{Messages: 1, Bytes: 1}, 10, true, false},
		{broker.Classic, broker.RejectPublish, atLimit, 1, true, false},
		{broker.Quorum, broker.RejectPublish, atLimit, 1, false, false},
		{broker.Quorum, broker.RejectPublish, over, 1, true, false},
		{broker.Classic, broker.DropHead, atLimit, 1, false, false},
		{broker.Classic, broker.DropHead, over, 1, false, true},
		{broker.Stream, broker.DropHead, over, 1, false, false},
	} {
		limits := broker.Limits{Type: test.queueType, Overflow: test.overflow, MaxLength: 2, MaxBytes: 10}
		rejects := limits.Rejects(test.depth, test.size)
		dropsHead := limits.DropsHead(test.depth)
		if rejects != test.rejects || dropsHead != test.dropsHead {
			t.Errorf("%+v: Rejects = %t, DropsHead = %t", test, rejects, dropsHead)
		}
	}
}

func TestReadRefusal(t *testing.T) {
	for _, want := range []broker.Refusal{
		{
			Code:     broker.NotFound,
			Reason:   "no queue 'it's' in vhost '/'",
			Cause:    broker.Missing,
			Resource: broker.Resource{Kind: broker.KindQueue, Name: "it's"},
		},
		{
			Code:     broker.PreconditionFailed,
			Reason:   "inequivalent arg 'type' for exchange 'x' in vhost '/': received 'topic' but current is 'direct'",
			Cause:    broker.Inequivalent,
			Resource: broker.Resource{Kind: broker.KindExchange, Name: "x"},
			Argument: "type",
		},
		{
			Code: broker.PreconditionFailed,
			Reason: "inequivalent arg 'x-expires' for queue 'q' in vhost '/': " +
				"received the value '5' of type 'long' but current is none",
			Cause:      broker.Inequivalent,
			Resource:   broker.Resource{Kind: broker.KindQueue, Name: "q"},
			Argument:   "x-expires",
			ShowsTypes: true,
		},
		{Reason: "unknown exchange type 'x-odd'", Cause: broker.UnknownExchangeType},
		{Title: "Bad CONNECT", Cause: broker.FailedLogin},
		{Title: "Invalid destination", Cause: broker.InvalidDestination},
		{Title: "No subscription found", Cause: broker.UnknownSubscription},
		{Title: "Missing header", Reason: "ACK must include a valid id header", Cause: broker.InvalidAck},
		{Code: broker.ResourceLocked, Reason: "cannot obtain exclusive access"},
	} {
		if got := broker.ReadRefusal(want.Code, want.Title, want.Reason); *got != want {
			t.Errorf("got %#v, want %#v", *got, want)
		}
	}
}

func TestCodeOfAWrappedRefusal(t *testing.T) {
	err := fmt.Errorf("purge: %w", broker.RefuseMissing(broker.KindQueue, "a", "/"))
	if got := broker.CodeOf(err); got != broker.NotFound {
		t.Errorf("the code is %d", got)
	}
	if got := err.Error(); got != "purge: 404 not_found: no queue 'a' in vhost '/'" {
		t.Errorf("the text is %s", got)
	}
	if got := broker.CodeOf(broker.ErrClosed); got != 0 {
		t.Errorf("a lost connection has code %d", got)
	}
}

func TestBindingID(t *testing.T) {
	a := field("a", broker.Int(1))
	b := field("b", broker.Int(2))
	binding := broker.Binding{Source: "x", Destination: "d", To: broker.KindQueue, Arguments: broker.Table{a, b}}

	reordered := binding
	reordered.Arguments = broker.Table{b, a}
	if reordered.ID() != binding.ID() {
		t.Error("the order of the arguments changes the ID")
	}
	toExchange := binding
	toExchange.To = broker.KindExchange
	if toExchange.ID() == binding.ID() {
		t.Error("bindings to a queue and an exchange of one name share an ID")
	}
}

func TestWithAllIsWithForEachField(t *testing.T) {
	numbered := func(first int, names ...string) (table broker.Table) {
		for i, name := range names {
			table = append(table, broker.Field{Name: name, Value: broker.Int(int64(first + i))})
		}
		return table
	}
	table, fields := numbered(1, "a", "b", "a", "c"), numbered(5, "d", "a", "d")
	want := table
	for _, f := range fields {
		want = want.With(f.Name, f.Value)
	}
	if got := table.WithAll(fields); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, and want %v", got, want)
	}
	if !reflect.DeepEqual(table, numbered(1, "a", "b", "a", "c")) {
		t.Errorf("the table itself became %v", table)
	}
}
