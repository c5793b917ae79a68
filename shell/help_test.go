package shell_test

import (
	"strings"
	"testing"

	"stompsh/shell/internal/session/help"
	"stompsh/shell/internal/shelltest"

	"github.com/mattn/go-runewidth"
)

// isExampleStep reports whether a line of help is a command, indented by exactly two spaces.
func isExampleStep(line string) bool {
	if !strings.HasPrefix(line, "  ") || strings.HasPrefix(line, "   ") {
		return false
	}
	first := strings.Fields(line)[0]
	return table.StartsStep(first) && (first == strings.ToLower(first) || strings.HasPrefix(line, "  SUBSCRIBE id:"))
}

func TestHelpTopicsFitAScreen(t *testing.T) {
	for _, topic := range append(help.Topics(), "") {
		page, _ := help.Page(table, nil, topic)
		var example []string
		for line := range strings.Lines(page) {
			if runewidth.StringWidth(line) > 80 {
				t.Errorf("help %s is too wide: %s", topic, line)
			}
			if isExampleStep(line) {
				example = append(example, line)
			}
		}
		shelltest.Run(strings.Join(example, "")).Want(t, 0)
		if strings.Count(page, "\n") > 22 {
			t.Errorf("help %s is too long", topic)
		}
	}
}
