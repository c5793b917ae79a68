package lesson_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/mattn/go-runewidth"

	"stompsh/shell/internal/modes/lesson/drill"
	"stompsh/shell/internal/shelltest"
)

// delivered publishes a question's message on a fresh engine, and returns the queues that then hold it.
func delivered(t *testing.T, q drill.Question) string {
	t.Helper()
	send := "send /exchange/" + q.Exchange + "/" + q.Key + " body"
	for _, h := range q.Headers {
		send += " -H " + h
	}
	script := strings.Join(q.Setup, "\n") + "\n" + send + "\nqueues\n"
	var holding []string
	for line := range strings.Lines(shelltest.Run(script, "run", "-", "-o", "json").Want(t, 0).Text) {
		var row struct {
			Name  string
			Ready int
		}
		if json.Unmarshal([]byte(line), &row) != nil || row.Ready == 0 {
			continue
		}
		if row.Ready > 1 {
			t.Errorf("%s has %d copies after:\n%s", row.Name, row.Ready, script)
		}
		holding = append(holding, row.Name)
	}
	if holding == nil {
		return "none"
	}
	return strings.Join(holding, " ")
}

func TestTheDrillAgreesWithRealDelivery(t *testing.T) {
	const questions = 45
	for seed := range uint64(4) {
		var typed string
		for number := 1; number <= questions; number++ {
			typed += delivered(t, drill.Series{Seed: seed}.Question(number)) + "\n\n"
		}
		shelltest.Run(typed, "learn", "drill", "--seed", fmt.Sprint(seed)).
			Want(t, 0, fmt.Sprintf("Your score: %d of %[1]d right", questions)).
			Lacks(t, "✗ no", "error")
	}
}

const reachedTwice = `→ red\n[^━]*→ red\n|→ blue\n[^━]*→ blue\n|→ gold\n[^━]*→ gold\n`

func TestTheDrillMeetsTheEdgesAndFitsASmallScreen(t *testing.T) {
	for subject, edges := range map[string][]string{
		"topics":  {`✓ \S+\.#\.\S+`, `the pattern needs`, `only # matches`, `each as a whole word`, `no queue`},
		"headers": {`✓ x-match=any`, `✗ x-match=any`, `✓ x-match=all`, `is missing`, `no queue`},
		"chains":  {`✓ alternate`, `rules the alternate out`, `knows no wildcards`, reachedTwice, `no queue`},
	} {
		// Naming every queue is nearly always wrong, and so makes the longest screens.
		text := shelltest.Run(strings.Repeat("all\nnext\nnext\n", 80), "learn", "drill", subject, "--seed", "1").Want(t, 0).Text
		text = regexp.MustCompile(`(?m)^(answer|\[pause\] \S+)> `).ReplaceAllString(text, ">\n")
		if strings.Contains(text, "property") {
			t.Errorf("a question on %s has a header that no binding can see", subject)
		}
		for _, edge := range edges {
			if !regexp.MustCompile(strings.ReplaceAll(edge, " ", `\s+`)).MatchString(text) {
				t.Errorf("no question on %s shows %s", subject, edge)
			}
		}
		for question := range strings.SplitSeq(text, "━━ Question") {
			asking, reasons, _ := strings.Cut(question, "(the answer is")
			if strings.Contains(asking, "try once more") && max(strings.Count(asking, "\n"), strings.Count(reasons, "\n")) > 22 {
				t.Errorf("too long:\n%s", question)
			}
		}
		for line := range strings.Lines(text) {
			if runewidth.StringWidth(line) > 80 {
				t.Errorf("too wide: %s", line)
			}
		}
	}
}

func TestADrillCanBeRepeated(t *testing.T) {
	const typed = "next\n\nnext\n\nnext\n\n"
	first := shelltest.Run(typed, "learn", "drill").Want(t, 0, "1: topics", "2: headers", "3: chains", "0 of 3 right").Text
	again := strings.Fields(regexp.MustCompile(`learn drill --seed \d+`).FindString(first))
	if second := shelltest.Run(typed, again...).Text; second != first {
		t.Errorf("%v printed:\n%s\nand not:\n%s", again, second, first)
	}
	shelltest.Run("", "learn", "drill", "topcs").Want(t, 2, "the subjects are topics, headers, chains")
}

func TestASecondTryDoesNotScore(t *testing.T) {
	right := delivered(t, drill.Series{Seed: 7}.Question(1))
	shelltest.Run("none\n"+right+"\n", "learn", "drill", "--seed", "7").Want(t, 0, "try once more", "✓ right", "0 of 1 right")
}
