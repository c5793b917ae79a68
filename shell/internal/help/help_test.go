package help_test

import (
	"strings"
	"testing"

	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/help"
)

func page(t *testing.T, topic string) string {
	t.Helper()
	text, err := help.Page(commands.Table(), topic)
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
		"tap":         "stop after N messages (command line only)",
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

func TestUnknownTopic(t *testing.T) {
	for topic, want := range map[string]string{
		"wildcrads": `there is no help on "wildcrads"; did you mean wildcards?`,
		"zzzzzz":    `there is no help on "zzzzzz"; help lists what there is`,
	} {
		if _, err := help.Page(commands.Table(), topic); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
