package look_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"

	"github.com/mattn/go-runewidth"
	"pgregory.net/rapid"
)

const tangle = `exchange declare lost fanout
exchange declare orders topic
exchange declare big fanout
policy set p ^orders$ alternate-exchange=lost
policy set q ^eu$ dead-letter-exchange=gone
queue declare eu
queue declare strays
bind orders eu *.eu
bind orders big #.big --to-exchange
bind big orders --to-exchange
bind lost strays
subscribe /exchange/big --id mine
send /exchange/orders/x.eu hello
`

func TestGraph(t *testing.T) {
	t.Parallel()
	shelltest.Run(tangle+"graph").Want(t, 0, `
big (fanout)
├─ (any key) → orders (topic)
│  ├─ *.eu  → [eu] 1 ready
│  │  └┄ dead letters → gone (not found)
│  ├─ #.big → big (fanout) ↑ see above
│  └┄ alternate → lost (fanout)
│     └─ (any key) → [strays] 0 ready
└─ (any key) → [amq.gen-1] 0 ready (private) → mine
`).Lacks(t, "amq.topic")
	shelltest.Run("queue declare a x-dead-letter-exchange= x-dead-letter-routing-key=absent\ngraph").Want(t, 0, "→ [absent] (not found)")
	shelltest.Run(tangle+"graph strays").Want(t, 0, "[strays]", "orders (topic)").Lacks(t, "[eu]", "[amq.gen-1]")
	shelltest.Run(tangle+"graph mine\ngraph stray5").Want(t, 0, "[amq.gen-1]", "did you mean strays?").Lacks(t, "[strays]")
	shelltest.Run(tangle+"graph", "-o", "json").Want(t, 0, `{"name":"orders","exchange_type":"topic","alternate":"lost"}`)
}

func TestGraphFitsAndDrawsEveryBindingOnce(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(r *rapid.T) {
		var script strings.Builder
		names := rapid.SliceOfNDistinct(rapid.StringMatching(`[a-z注文]{1,60}`), 1, 12, rapid.ID).Draw(r, "names")
		for _, name := range names {
			fmt.Fprintf(&script, "exchange declare %s direct\nqueue declare %[1]s x-dead-letter-exchange=%s\n", name, rapid.SampledFrom(names).Draw(r, "dlx"))
		}
		count := rapid.IntRange(0, 25).Draw(r, "bindings")
		for i := range count {
			fmt.Fprintf(&script, "bind %s %s K%dK %s\n", rapid.SampledFrom(names).Draw(r, "from"), rapid.SampledFrom(names).Draw(r, "to"), i,
				rapid.SampledFrom([]string{"", "--to-exchange"}).Draw(r, "kind"))
		}
		_, picture, _ := strings.Cut(shelltest.Run(script.String()+"echo ===\ngraph").Text, "===\n")
		if drawn := len(regexp.MustCompile(`K\d+K`).FindAllString(picture, -1)); drawn != count || picture == "" {
			r.Fatalf("%d of %d bindings are drawn:\n%s", drawn, count, picture)
		}
		for line := range strings.Lines(picture) {
			if runewidth.StringWidth(line) > 80 {
				r.Fatalf("too wide: %s", line)
			}
		}
	})
}

func TestNamesStayTextOnSlides(t *testing.T) {
	t.Parallel()
	const declare = `queue declare $'a"]-->b<i>&$$\\\x1b'` + "\necho ===\ngraph --format "
	shelltest.Run(declare+"mermaid").Want(t, 0, `n1["a#34;#93;--#62;b#60;i#62;#38;#36;#8203;#36;#92;#92;x1b<br>0 ready"]`)
	shelltest.Run(declare+"dot").Want(t, 0, `label="a\"]-->b<i>&amp;$$\\\\x1b\n0 ready"`)
}

func TestTheManualsSlideIsTheRealOutput(t *testing.T) {
	t.Parallel()
	example := regexp.MustCompile("```stomp\n([^`]*)```\n\n```mermaid\n([^`]*)```")
	found := example.FindStringSubmatch(shelltest.Read(t, shelltest.InRepo("docs/teach/run-a-workshop.md")))
	if found == nil {
		t.Fatal("the page has no script that is followed by its picture")
	}
	script, picture := found[1], found[2]
	if printed := shelltest.Run(script).Want(t, 0).Text; !strings.HasSuffix(printed, picture) {
		t.Fatalf("the script prints:\n%s", printed)
	}
}
