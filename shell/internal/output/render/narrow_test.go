package render_test

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mattn/go-runewidth"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/render"
)

// namer makes up values, and remembers those that no width may hide.
type namer struct {
	dice    *rand.Rand
	longest int
	names   []string
}

func (n *namer) text() string {
	pieces := []string{"orders", "eu-west-1", "*", "#", "注文", "🙂", "x"}
	text := fmt.Sprint("n", n.dice.IntN(1e6))
	count := n.dice.IntN(n.longest)
	if n.dice.IntN(30) == 0 {
		count = 15
	}
	for range count {
		text += "." + pieces[n.dice.IntN(len(pieces))]
	}
	return text
}

func (n *namer) name() string {
	n.names = append(n.names, n.text())
	return n.names[len(n.names)-1]
}

func (n *namer) arguments() broker.Table {
	return broker.Table{{Name: "x-dead-letter-exchange", Value: broker.String(n.text())}}[:n.dice.IntN(2)]
}

// rowsOfEveryListing makes a row of each kind.
var rowsOfEveryListing = map[string]func(n *namer) event.Event{
	"Subscription": func(n *namer) event.Event {
		return event.Subscription{
			Connection: "main", ID: n.name(), Destination: "/topic/" + n.name(), Queue: n.text(), Sharing: "private", Ack: "client-individual",
			Bindings: []broker.Binding{{Source: "amq.topic", Key: n.name()}}, Blocked: n.dice.IntN(9) == 0, Muted: n.dice.IntN(4) == 0,
		}
	},
	"Queue": func(n *namer) event.Event {
		q := event.Queue{Queue: broker.Queue{Name: n.name(), Arguments: n.arguments()}, Policy: n.text(), State: broker.Running}
		if n.dice.IntN(20) == 0 {
			q.State = broker.Down
			n.names = append(n.names, string(broker.Down))
		}
		return q
	},
	"Exchange": func(n *namer) event.Event {
		return event.Exchange{Name: n.name(), ExchangeType: "topic", Arguments: n.arguments()}
	},
	"Binding": func(n *namer) event.Event {
		return event.Binding{Binding: broker.Binding{Source: n.name(), Key: n.name(), Destination: n.name(), To: broker.KindQueue, Arguments: n.arguments()}}
	},
	"Consumer": func(n *namer) event.Event {
		return event.Consumer{Queue: n.name(), Tag: n.name(), Connection: n.text()}
	},
	"Connection": func(n *namer) event.Event {
		return event.Connection{Name: n.name(), Broker: n.text(), User: n.text(), State: "open"}
	},
	"Client": func(n *namer) event.Event {
		return event.Client{Name: n.name(), Protocol: "amqp", Subscriptions: []event.ClientSubscription{{Destination: n.name()}}}
	},
	"Vhost": func(n *namer) event.Event { return event.Vhost{Name: n.name(), Current: n.dice.IntN(2) == 0} },
	"User":  func(n *namer) event.Event { return event.User{Name: n.name(), Vhosts: []string{n.name(), n.name()}} },
	"Permission": func(n *namer) event.Event {
		return event.Permission{Permission: broker.Permission{User: n.name(), Vhost: n.name(), Configure: n.name(), Write: n.name(), Read: n.name()}}
	},
	"Policy": func(n *namer) event.Event {
		return event.Policy{Policy: broker.Policy{Name: n.name(), Pattern: n.name(), ApplyTo: "queues", Definition: n.arguments()}}
	},
	"Group": func(n *namer) event.Event {
		return event.Group{Key: json.RawMessage(`"` + n.name() + `"`), Oldest: time.Unix(1e9, 0), Sample: n.text()}
	},
	"Student":     func(n *namer) event.Event { return event.Student{Name: n.name(), Lesson: n.name(), Failure: n.text()} },
	"WrongAnswer": func(n *namer) event.Event { return event.WrongAnswer{Question: n.name(), Answer: n.name()} },
	"Lesson": func(n *namer) event.Event {
		return event.Lesson{Name: n.name(), Title: n.text(), Done: n.dice.IntN(2) == 0}
	},
	"Variable": func(n *namer) event.Event { return event.Variable{Name: n.name(), Value: n.name()} },
}

func TestEveryKindOfRowIsTried(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "cells.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	kinds := 0
	for node := range ast.Preorder(file) {
		if clause, ok := node.(*ast.CaseClause); ok && len(clause.List) > 0 {
			if kind, ok := clause.List[0].(*ast.SelectorExpr); ok {
				kinds++
				if rowsOfEveryListing[kind.Sel.Name] == nil {
					t.Errorf("rowsOfEveryListing lacks %s", kind.Sel.Name)
				}
			}
		}
	}
	expect(t, fmt.Sprint(kinds), fmt.Sprint(len(rowsOfEveryListing)))
}

var (
	betweenCells = regexp.MustCompile(` {2,}|\n`)
	footnote     = regexp.MustCompile(`(?m)^hidden: (.*) \(-o json shows all\)$`)
)

func TestEveryListingFitsItsWindowAndKeepsItsNames(t *testing.T) {
	for kind, newRow := range rowsOfEveryListing {
		for seed := range uint64(200) {
			dice := rand.New(rand.NewPCG(seed, 0))
			n := &namer{dice: dice, longest: 1 + dice.IntN(5)}
			var listing event.Listing
			for range 1 + dice.IntN(12) {
				listing.Rows = append(listing.Rows, newRow(n))
			}
			columns := 20 + dice.IntN(140)
			whole := screen{columns: 10_000}.print(t, listing)
			got := screen{columns: columns}.print(t, listing)
			fail := func(what string, args ...any) {
				t.Fatalf("%s, seed %d, %d columns: %s\n%s", kind, seed, columns, fmt.Sprintf(what, args...), got)
			}
			values := betweenCells.Split(whole, -1)
			for line := range strings.SplitSeq(got, "\n") {
				if runewidth.StringWidth(line) > columns && !slices.Contains(values, line) {
					fail("too wide: %s", line)
				}
			}
			for _, name := range n.names {
				if !strings.Contains(got, name) {
					fail("%s is not whole", name)
				}
			}
			if strings.Contains(got, "…") {
				fail("a value is cut")
			}
			// A title that is gone is in the footnote, and without one no value is gone.
			titles, _, _ := strings.Cut(whole, "\n")
			mustShow := values
			if footnote.MatchString(got) {
				mustShow = betweenCells.Split(titles, -1)
			}
			for _, text := range mustShow {
				if isEmptyColumn := strings.Contains(titles, text) && !footnote.MatchString(got); !strings.Contains(got, text) && !isEmptyColumn {
					fail("%s is gone, and nothing says so", text)
				}
			}
			expect(t, colourCodes.ReplaceAllString(screen{columns: columns, colour: true}.print(t, listing), ""), got)
		}
	}
}

func TestSubscriptionsShowTheirPatternsInEightyColumns(t *testing.T) {
	var listing event.Listing
	for i, pattern := range []string{"orders.*.created", "payments.#.failed"} {
		listing.Rows = append(listing.Rows, event.Subscription{
			Connection: "main", ID: fmt.Sprint("sub-", i+1), Destination: "/topic/" + pattern, Queue: "amq.gen-JzTY20BRgKO-HjmUJj0wLg",
			Sharing: "private", Ack: "auto", Ready: broker.Counted(0), Bindings: []broker.Binding{{Source: "amq.topic", Key: pattern}},
		})
	}
	expect(t, screen{columns: 80}.print(t, listing), `CONN  ID     DESTINATION               KIND     ACK   PREFETCH  READY  UNACKED
main  sub-1  /topic/orders.*.created   private  auto  -         0      0
main  sub-2  /topic/payments.#.failed  private  auto  -         0      0
hidden: QUEUE, BINDINGS (-o json shows all)`)
	if piped := (screen{}).print(t, listing); !strings.Contains(piped, "amq.gen-JzTY20BRgKO-HjmUJj0wLg  private  amq.topic orders.*.created") {
		t.Errorf("a pipe gets:\n%s", piped)
	}
}

func TestOneLongNameDoesNotTurnATableIntoRecords(t *testing.T) {
	var listing event.Listing
	for _, name := range []string{"a", strings.Repeat("b", 38), "c", "d"} {
		listing.Rows = append(listing.Rows, event.Exchange{Name: name, ExchangeType: "topic", Durable: true})
	}
	expect(t, screen{columns: 40}.print(t, listing), `EXCHANGE  TYPE   FEATURES
a         topic  durable
`+strings.Repeat("b", 38)+`
          topic  durable
c         topic  durable
d         topic  durable`)
}

func TestWatchAndGraphBreakALongNameInsteadOfCuttingIt(t *testing.T) {
	for seed := range uint64(200) {
		dice := rand.New(rand.NewPCG(seed, 0))
		n := &namer{dice: dice, longest: 12}
		exchange, queue := n.name(), n.name()
		var scene event.Scene
		scene.Exchanges = []event.GraphExchange{{Name: exchange}}
		scene.Queues = []event.GraphQueue{{Name: queue}}
		scene.Bindings = []broker.Binding{{Source: exchange, Key: n.name(), Destination: queue, To: broker.KindQueue}}
		columns := 20 + dice.IntN(80)
		lines, _ := render.Watch(scene, render.Window{Columns: columns, Rows: 100})
		joined := strings.NewReplacer(" ", "", "│", "").Replace(strings.Join(lines, ""))
		isTooWide := slices.ContainsFunc(lines, func(line string) bool { return runewidth.StringWidth(line) > columns })
		if isTooWide || slices.ContainsFunc(n.names, func(name string) bool { return !strings.Contains(joined, name) }) {
			t.Fatalf("seed %d, %d columns:\n%s", seed, columns, strings.Join(lines, "\n"))
		}
	}
}
