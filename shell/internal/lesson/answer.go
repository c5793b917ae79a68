package lesson

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/spelling"
)

// queuesIn returns the queues that a line names, sorted, or else why the line is no answer.
// A subscription's id counts as its queue.
func (t *tutor) queuesIn(ctx context.Context, typed string) (given []string, invalid string) {
	known := t.Hub.Current.Inspect().NamesOf(ctx, broker.KindQueue)
	if whole := strings.Trim(typed, `'"`); slices.Contains(known, whole) {
		return []string{whole}, ""
	}
	if first, _, _ := strings.Cut(strings.ToLower(typed), " "); first == "all" || first == "both" && len(known) == 2 {
		if !slices.Contains(known, first) && !strings.Contains(typed, " but ") && !strings.Contains(typed, " except ") {
			return slices.Sorted(slices.Values(known)), ""
		}
	}
	for _, word := range strings.Fields(strings.NewReplacer(",", " ", "[", " ", "]", " ").Replace(typed)) {
		sub := t.Hub.Current.Sub(word)
		switch {
		case slices.Contains(known, word):
			given = append(given, word)
		case sub != nil:
			given = append(given, sub.Queue.Name)
		case !slices.Contains([]string{"none", "and"}, strings.ToLower(word)):
			return nil, "there is no queue " + word + cmp.Or(spelling.DidYouMean(word, known), "; graph shows them")
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(given))), ""
}

// findAnswer finds an answer among other words, as in "2 messages" or "/queue/wait".
func findAnswer(table *interp.Table, typed string, answers []string) (right bool, invalid string) {
	// These are compiled here, and not as every run of the program starts.
	answerWord := regexp.MustCompile(`[\pL\pN#*]+(?:[.'-][\pL\pN#*]+)*`)
	number := regexp.MustCompile(` (\d+|none|zero|one|two|three|four|five|six|seven|eight|nine|ten|both|all) `)
	spaced := func(text string) string {
		return " " + strings.Join(answerWord.FindAllString(strings.ToLower(text), -1), " ") + " "
	}
	said := spaced(typed)
	first, _, more := strings.Cut(typed, " ")
	if more && table.StartsStep(first) && !slices.Contains(answers, typed) {
		return false, "" // a command, such as: peek wait
	}
	if number.MatchString(spaced(answers[0])) && !number.MatchString(said) {
		invalid = "the answer is a number"
	}
	// An answer does not count if it is negated, or is one of several guesses.
	right = slices.ContainsFunc(answers, func(one string) bool {
		inflected := regexp.MustCompile(regexp.QuoteMeta(strings.TrimSuffix(spaced(one), " ")) + `(?:s|\pL?ed)? `)
		at := inflected.FindStringIndex(said)
		if at == nil {
			return false
		}
		before, after := said[:at[0]+1], said[at[1]-1:]
		negated := strings.Contains(before, " not ") || strings.Contains(before, "n't ") || strings.HasSuffix(after, " not ")
		return !negated && !strings.Contains(before+after, " or ")
	})
	return right, invalid
}

// isCommand tells a command from a wrong answer. A lone word such as ack could be either, and
// counts as an answer unless it cannot be one, or the command changes nothing.
func isCommand(table *interp.Table, line string, g grade) bool {
	first, _, hasArguments := strings.Cut(line, " ")
	if !table.StartsStep(first) {
		return false
	}
	return hasArguments || g.invalid != "" || table.Find(first).Has(interp.OnlyLooks)
}
