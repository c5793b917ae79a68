package bulk_test

import (
	"fmt"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"stompsh/shell/internal/shelltest"

	amqp "github.com/rabbitmq/amqp091-go"
	"pgregory.net/rapid"
)

var anyShortString = rapid.OneOf(rapid.StringN(0, 20, 80), rapid.Map(rapid.SliceOfN(rapid.Byte(), 0, 20), func(b []byte) string { return string(b) }))

func anyField(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{
		anyShortString.AsAny(), rapid.SliceOfN(rapid.Byte(), 1, 9).AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil),
		rapid.Int8().AsAny(), rapid.Uint8().AsAny(), rapid.Int16().AsAny(), rapid.Uint16().AsAny(), rapid.Int32().AsAny(),
		rapid.Uint32().AsAny(), rapid.Int64().AsAny(), rapid.Float32().AsAny(), rapid.Float64().AsAny(),
		rapid.Map(rapid.Int64Range(0, 1<<40), func(n int64) any { return time.Unix(n, 0) }),
		rapid.Map(rapid.Int32(), func(n int32) any { return amqp.Decimal{Scale: uint8(n), Value: n} }),
	}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(anyField(depth-1), 0, 3).AsAny(), anyTable(depth-1).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func anyTable(depth int) *rapid.Generator[amqp.Table] {
	// The prefix keeps clear of the names that mean something to a broker.
	names := rapid.Map(anyShortString, func(name string) string { return "h" + name })
	return rapid.Map(rapid.MapOfN(names, anyField(depth), 1, 6), func(m map[string]any) amqp.Table { return m })
}

var anyPublishing = rapid.Custom(func(t *rapid.T) amqp.Publishing {
	text := func(label string) string { return anyShortString.Draw(t, label) }
	return amqp.Publishing{
		Headers: anyTable(2).Draw(t, "headers"), ContentType: text("type"), ContentEncoding: text("encoding"),
		CorrelationId: text("correlation"), ReplyTo: text("reply"), MessageId: text("id"), Type: text("kind"), AppId: text("app"),
		UserId: rapid.SampledFrom([]string{"", "guest"}).Draw(t, "user"), Expiration: rapid.SampledFrom([]string{"", "900000"}).Draw(t, "ttl"),
		DeliveryMode: rapid.Uint8Range(0, 2).Draw(t, "mode"), Priority: rapid.Uint8().Draw(t, "priority"),
		Timestamp: time.Unix(rapid.Int64Range(1, 1<<40).Draw(t, "time"), 0),
		Body:      []byte(rapid.OneOf(anyShortString, rapid.String()).Draw(t, "body")),
	}
})

// checkDumpThenReplay sends each message to two queues, takes one copy through a file, and compares it with the other.
func checkDumpThenReplay(t *testing.T, url string) {
	const through, direct = "round-trip-file", "round-trip-direct"
	ch := shelltest.OutsideClient(t, url, through, direct)
	path := filepath.Join(t.TempDir(), "f")
	rapid.Check(t, func(rt *rapid.T) {
		messages := rapid.SliceOfN(anyPublishing, 1, 5).Draw(rt, "messages")
		for _, queue := range []string{through, direct} {
			shelltest.OrFatal(ch.QueuePurge(queue, false))(rt)
			for _, m := range messages {
				shelltest.OrFatal(ch.PublishWithDeferredConfirm("", queue, false, false, m))(rt).Wait()
			}
		}
		script := fmt.Sprintf("dump %s '%s' --take --overwrite\nexpect queue %[1]s ready=0\nreplay '%[2]s'", through, path)
		if r := shelltest.Run(script, "-b", url); r.Status != 0 {
			rt.Fatal(r.Text)
		}
		for range messages {
			got, _, gotErr := ch.Get(through, true)
			want, _, wantErr := ch.Get(direct, true)
			want.RoutingKey, want.DeliveryTag = through, got.DeliveryTag
			if gotErr != nil || wantErr != nil || !reflect.DeepEqual(got, want) {
				rt.Fatalf("%v, %v\ngot  %#v\nwant %#v", gotErr, wantErr, got, want)
			}
		}
	})
}

func TestDumpThenReplayChangesNothing(t *testing.T) {
	t.Parallel()
	checkDumpThenReplay(t, shelltest.ServeAMQP(t))
}
