package help_test

import (
	"slices"
	"strings"
	"testing"

	"stompsh/gateway/engine"
	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/session/help"
)

func page(t *testing.T, topic string) string {
	t.Helper()
	text, err := help.Page(commands.Table(), nil, topic)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestPage(t *testing.T) {
	for topic, want := range map[string]string{
		"":            "exchange …",
		"vhost":       "vhost delete   Delete a vhost with all that is in it",
		"queue purge": "Example:\n  send /queue/jobs stale\n  queue purge jobs",
		"tap":         "(command line only)",
		"SEND":        page(t, "frames"),
	} {
		if got := page(t, topic); !strings.Contains(got, want) {
			t.Errorf("help %s lacks %q:\n%s", topic, want, got)
		}
	}
}

func TestOverviewNamesEveryTopic(t *testing.T) {
	overview := page(t, "")
	for _, topic := range help.Topics() {
		if !strings.Contains(overview, topic) || page(t, topic) == "" {
			t.Errorf("the topic %s is not listed, or is empty", topic)
		}
	}
}

func TestOverviewFitsAScreenAndHasTheThreeJobs(t *testing.T) {
	overview := page(t, "")
	if lines := strings.Count(overview, "\n") + 1; lines > 22 {
		t.Errorf("it has %d lines", lines)
	}
	for _, job := range []string{"Debug: ", "Test: ", "Teach: "} {
		if !strings.Contains(overview, job) || !strings.Contains(help.Jobs(), job) {
			t.Errorf("%q is missing at the prompt, or on the command line", job)
		}
	}
}

func TestOverviewNamesOnlyRealCommands(t *testing.T) {
	for line := range strings.Lines(page(t, "")) {
		_, list, isRow := strings.Cut(line, ":  ")
		if !isRow || !strings.HasPrefix(line, "  ") || strings.Contains(line, "Course:") {
			continue
		}
		list, _, _ = strings.Cut(list, ";")
		for name := range strings.SplitSeq(list, ",") {
			if word := strings.Fields(name)[0]; !commands.Table().StartsStep(word) {
				t.Errorf("%s is no command", word)
			}
		}
	}
}

func TestIndexLeadsToEveryCommand(t *testing.T) {
	listed := strings.Fields(strings.ReplaceAll(page(t, "commands"), ",", ""))
	for _, g := range commands.Table().Groups {
		for _, e := range g.Entries {
			first, _, inFamily := strings.Cut(e.Name, " ")
			if e.Closes == "" && !slices.Contains(listed, first) {
				t.Errorf("help commands lacks %s", first)
			}
			if inFamily && !strings.Contains(page(t, first), e.Name) {
				t.Errorf("help %s lacks %s", first, e.Name)
			}
		}
	}
}

func TestUnknownTopic(t *testing.T) {
	for topic, want := range map[string]string{
		"wildcrads": `there is no help on "wildcrads"; did you mean wildcards?`,
		"zzzzzz":    `there is no help on "zzzzzz"; help commands lists what there is`,
	} {
		if _, err := help.Page(commands.Table(), nil, topic); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestOverviewShowsTheCentralCommands(t *testing.T) {
	for _, want := range []string{"  SUBSCRIBE id:orders destination:/topic/orders.#\n", " unsubscribe,", " subscriptions,", " bindings,"} {
		if !strings.Contains(page(t, ""), want) {
			t.Errorf("the first help lacks %q", want)
		}
	}
}

// Nothing listens on port 1, and nothing here dials it: help goes by what is known.
func TestHelpOffersWhatTheBrokerCanDo(t *testing.T) {
	for name, c := range map[string]struct {
		url           string
		change        func(*target.Address)
		offers, omits string
		topic, whyNot string
	}{
		"AMQP alone": {
			url: "amqp://127.0.0.1:1", offers: "peek queues bind tap exchange", omits: "status why vhosts policy restart listen explain",
			topic: "why", whyNot: "why is not available on 127.0.0.1:1: this needs the broker's management API",
		},
		"STOMP with an API": {
			url: "stomp://127.0.0.1:1", change: func(a *target.Address) { a.API = "http://127.0.0.1:1" },
			offers: "status queues bind explain", omits: "peek move dump tally restart",
			topic: "peek", whyNot: "use an amqp:// broker",
		},
		"ActiveMQ": {
			url: "stomp://127.0.0.1:1", change: func(a *target.Address) { a.Dialect = "activemq" },
			offers: "subscribe send explain subscriptions", omits: "queues ls bind bindings graph watch tap queue exchange",
			topic: "queue", whyNot: "RabbitMQ's management API, which ActiveMQ does not have",
		},
		"read-only": {
			url: "embedded", change: func(a *target.Address) { a.ReadOnly = true },
			offers: "status peek tap", omits: "send pub resend answer request move exchange import",
			topic: "move", whyNot: "read-only",
		},
	} {
		t.Run(name, func(t *testing.T) {
			address, err := target.ParseAddress(c.url)
			if err != nil {
				t.Fatal(err)
			}
			if c.change != nil {
				c.change(&address)
			}
			on, err := target.New(address, engine.Options{})
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = on.Close() }()
			words := func(topic string) []string {
				text, _ := help.Page(commands.Table(), on, topic)
				return strings.Fields(text)
			}
			lists := func(topic, name string) bool {
				text, _ := help.Page(commands.Table(), on, topic)
				text, _, _ = strings.Cut(text, "\nhelp ")
				text, _, _ = strings.Cut(text, "Topics:")
				return slices.Contains(strings.Fields(strings.ReplaceAll(text, ",", "")), name)
			}
			for name := range strings.FieldsSeq(c.offers) {
				if !lists("commands", name) {
					t.Errorf("%s is not offered", name)
				}
			}
			for name := range strings.FieldsSeq(c.omits) {
				if lists("commands", name) || lists("", name) {
					t.Errorf("%s is offered", name)
				}
			}
			if got := strings.Join(words(c.topic), " "); !strings.Contains(got, c.whyNot) || !strings.HasPrefix(got, c.topic) {
				t.Errorf("help %s: %s", c.topic, got)
			}
		})
	}
}
