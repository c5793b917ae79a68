package render_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mattn/go-runewidth"

	"stompsh/frames"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/render"
)

// screen is where a test prints. With no columns it is a pipe.
type screen struct {
	columns          int
	colour, atPrompt bool
}

func (s screen) print(t *testing.T, e event.Event) string {
	t.Helper()
	var out strings.Builder
	stream := render.Stream{Writer: &out, Colour: s.colour}
	if s.columns > 0 {
		stream.Terminal = true
		stream.Columns = func() int { return s.columns }
	}
	printer := render.NewPrinter(render.Text, stream, stream, nil)
	printer.AtPrompt = s.atPrompt
	printer.Emit(e)
	if err := printer.Flush(); err != nil {
		t.Fatal(err)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

var colourCodes = regexp.MustCompile("\x1b\\[[0-9;]*m")

// arrived returns a message with a body, and with headers given as name and value in turn.
func arrived(body string, headers ...string) event.Message {
	m := event.Message{N: 7, Connection: "main", Subscription: "sub-1", Frame: frames.Frame{Body: []byte(body)}}
	m.Frame.Headers.Set("destination", "/topic/orders.created")
	for i := 0; i < len(headers); i += 2 {
		m.Frame.Headers.Set(headers[i], headers[i+1])
	}
	return m
}

func TestAnArrivalAtThePromptKeepsWhatMattersMost(t *testing.T) {
	timed := arrived("{\n  \"id\": 1\n}")
	timed.Arrived = time.Date(2026, 3, 1, 9, 5, 7, 0, time.Local)
	part := arrived(`{"id":"a b"}`, "kind", "x")
	part.Part = []byte(`"a b"`)
	for want, m := range map[string]event.Message{
		`09:05:07 #7 sub-1  /topic/orders.created  {"id":1}`:  timed,
		`#7 sub-1  /topic/orders.created  a b`:                part,
		`#7 sub-1  /topic/orders.created  hi  [kind:x]`:       arrived("hi", "kind", "x"),
		`#7 sub-1  orders.created  hi  [kind:x, content-ty…]`: arrived("hi", "content-type", "text/plain", "kind", "x"),
		`#7 sub-1  orders.created  012345678901234567890123…`: arrived(strings.Repeat("0123456789", 9), "kind", "x"),
		`#7 sub-1  orders…ed  01234567890123…  [redelivered]`: arrived(strings.Repeat("0123456789", 9), "redelivered", "true"),
		`#7 sub-1  orders/order.eu  01234567890123456789`:     arrived("01234567890123456789", "destination", "/exchange/orders/order.eu"),
		`#7 sub-1  order.eu  012345678901234567890123456789`:  arrived(strings.Repeat("0123456789", 3), "destination", "/exchange/orders/order.eu"),
		`#7 sub-1  fanout  012345678901234567890123456789`:    arrived(strings.Repeat("0123456789", 3), "destination", "/exchange/fanout"),
		`#7 sub-1  internationalisation…  01234567890123456…`: arrived(strings.Repeat("0123456789", 9), "destination", "/topic/internationalisation.done"),
	} {
		expect(t, screen{columns: 52, atPrompt: true}.print(t, m), want)
	}
}

func TestAnArrivalFitsAnyWindowAndMarksItsCuts(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "order", "日本語", "🙂", "e\u0301", ".", "x y"}
	text := func(most int) (made string) {
		for range 1 + dice.IntN(most) {
			made += pieces[dice.IntN(len(pieces))]
		}
		return made
	}
	for range 5000 {
		body := []string{text(40), "{\n \"" + text(4) + `": ["` + text(300) + `", 1]}`, "\x00" + text(9), text(3) + "\n\x1b[2J", ""}[dice.IntN(5)]
		m := arrived(body, []string{"destination", text(15), "redelivered", "true", "kind", text(5)}[:2*dice.IntN(4)]...)
		m.Subscription = text(5)
		m.Arrived = time.Unix(dice.Int64N(1<<31), 0)
		columns := 2 + dice.IntN(200)
		line := screen{columns: columns, atPrompt: true}.print(t, m)
		if runewidth.StringWidth(line) >= columns || strings.ContainsAny(line, "\n\x1b") {
			t.Fatalf("in %d columns: %q", columns, line)
		}
		if whole := (screen{columns: 10_000, atPrompt: true}).print(t, m); columns > 40 && line != whole &&
			line != strings.Replace(whole, "/topic/", "", 1) && !strings.Contains(line, "…") {
			t.Fatalf("in %d columns nothing marks the cut: %q", columns, line)
		}
		coloured := screen{columns: columns, atPrompt: true, colour: true}.print(t, m)
		expect(t, colourCodes.ReplaceAllString(coloured, ""), line)
	}
}

func TestOnlyThePromptCutsAnArrivalToTheWindow(t *testing.T) {
	long := strings.Repeat("x", 300)
	m := arrived(`{"a": "`+long+`"}`, "kind", "k")
	m.Arrived = time.Now()
	const head = "#7 sub-1  /topic/orders.created  "
	expect(t, screen{columns: 40}.print(t, m), head+`{"a":"`+long+`"}  [kind:k]`)
	expect(t, screen{atPrompt: true}.print(t, m), head+`{"a": "`+long+`"}  [kind:k]`)
	m = arrived(`[ "` + long + long + `" ]`)
	expect(t, screen{columns: 40}.print(t, m), head+`["`+strings.Repeat("x", 398)+"… (606 bytes)")
}

func TestJSONIsColouredByItsParts(t *testing.T) {
	marks := strings.NewReplacer("\x1b[34m", "<key>", "\x1b[32m", "<text>", "\x1b[33m", "<literal>", "\x1b[0m", "</>")
	expect(t, marks.Replace(render.ColourJSON(`{"a\":": ["b\\", -1.5, null], "c":"cu\`)),
		`{<key>"a\":"</>: [<text>"b\\"</>, <literal>-1.5</>, <literal>null</>], <key>"c"</>:<text>"cu\</>`)
	m := arrived(`{"id":1}`)
	for _, m.Full = range []bool{false, true} {
		if got := marks.Replace(screen{columns: 80, colour: true}.print(t, m)); !strings.Contains(got, `<key>"id"</>`) {
			t.Errorf("the message is %q", got)
		}
	}
}
