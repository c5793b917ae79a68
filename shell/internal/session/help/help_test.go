package help_test

import (
	"slices"
	"strings"
	"testing"

	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/session/help"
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
		if _, err := help.Page(commands.Table(), topic); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
