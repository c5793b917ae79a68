package lesson

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/lazy"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/text/wording"
)

// queuesIn returns the queues that a line names, sorted, or else why the line is no answer.
// A subscription's id counts as its queue.
func (t *tutor) queuesIn(ctx context.Context, typed string) (given []string, invalid string) {
	known := t.Hub.Current.Inspect().NamesOf(ctx, broker.KindQueue)
	if whole := strings.Trim(typed, `'"`); slices.Contains(known, whole) {
		return []string{whole}, ""
	}
	if meansEveryQueue(typed, known) {
		return slices.Sorted(slices.Values(known)), ""
	}
	saysNone := false
	for _, word := range listedWords(typed) {
		sub := t.Hub.Current.Subs.Find(word)
		switch {
		case slices.Contains(known, word):
			given = append(given, word)
		case sub != nil:
			given = append(given, sub.Queue.Name)
		case slices.Contains(noneWords, strings.ToLower(word)):
			saysNone = true
		case !slices.Contains(fillerWords, strings.ToLower(word)):
			return nil, "there is no queue " + word + cmp.Or(wording.DidYouMean(word, known), "; graph shows them")
		}
	}
	if saysNone == (len(given) > 0) {
		return nil, "name the queues, or say none"
	}
	return slices.Compact(slices.Sorted(slices.Values(given))), ""
}

var (
	noneWords   = []string{"none", "nobody", "nothing", "neither"}
	fillerWords = []string{"and", "both", "only", "just"}
)

func listedWords(typed string) []string {
	return strings.Fields(strings.NewReplacer(",", " ", "[", " ", "]", " ").Replace(typed))
}

// meansEveryQueue reports whether a line says all, or both, and makes no exception.
func meansEveryQueue(typed string, known []string) bool {
	first, _, _ := strings.Cut(strings.ToLower(typed), " ")
	saysAll := first == "all" || first == "both" && len(known) == 2
	// To name only some of the queues is to make an exception, in whatever words.
	words := listedWords(typed)
	unnamed := slices.DeleteFunc(slices.Clone(known), func(queue string) bool { return slices.Contains(words, queue) })
	namesSome := len(unnamed) > 0 && len(unnamed) < len(known)
	hasException := namesSome || slices.Contains(words, "but") || slices.Contains(words, "except")
	return saysAll && !hasException && !slices.Contains(known, first)
}

var answerWord = lazy.Regexp(`[\pL\pN#*]+(?:[.'-][\pL\pN#*]+)*`)

var numberWord = lazy.Regexp(` (\d+|none|zero|one|two|three|four|five|six|seven|eight|nine|ten|both|all) `)

var yesOrNo = lazy.Regexp(` (yes|y|no|n) `)

// guesses matches numbers side by side, or a yes beside a no.
var guesses = lazy.Regexp(` (\d+ \d+|yes no|no yes) `)

// spacedWords returns the words of a text in lower case, each with one space on either side.
func spacedWords(text string) string {
	return " " + strings.Join(answerWord().FindAllString(strings.ToLower(text), -1), " ") + " "
}

var notKnowing = lazy.Regexp(`^ (i |i'm |i am |i have )?(no idea|no clue|don'?t know|do not know|not sure|dunno) $`)

// givesUp reports whether a line says only that the learner does not know. "no idea" must not pass for "no".
func givesUp(typed string) bool {
	return typed == "?" || notKnowing().MatchString(spacedWords(typed))
}

// findAnswer finds an answer among other words, as in "2 messages" or "/queue/wait".
func findAnswer(table *interp.Table, typed string, answers []string) (right bool, invalid string) {
	first, _, more := strings.Cut(typed, " ")
	if more && table.StartsStep(first) && !slices.Contains(answers, typed) {
		return false, "" // a command, such as: peek wait
	}
	said := spacedWords(typed)
	if numberWord().MatchString(spacedWords(answers[0])) && !numberWord().MatchString(said) {
		invalid = "the answer is a number"
	}
	right = slices.ContainsFunc(answers, func(answer string) bool { return affirms(said, answer) })
	if guesses().MatchString(said) && !guesses().MatchString(spacedWords(strings.Join(answers, " or "))) {
		return false, "give one answer"
	}
	isYesOrNo := answers[0] == "yes" || answers[0] == "no"
	if isYesOrNo && !right && !yesOrNo().MatchString(said) {
		invalid = "the answer is yes or no"
	}
	return right, invalid
}

// affirms reports whether spaced words hold the answer, or its plural or past tense.
// It does not count if it is negated, or is one of several guesses.
func affirms(said, answer string) bool {
	stem := strings.TrimSuffix(spacedWords(answer), " ")
	at := regexp.MustCompile(regexp.QuoteMeta(stem) + `(?:s|\pL?ed)? `).FindStringIndex(said)
	if at == nil {
		return false
	}
	before, after := said[:at[0]+1], said[at[1]-1:]
	negated := strings.Contains(before, " not ") || strings.Contains(before, "n't ") || strings.HasSuffix(after, " not ")
	return !negated && !strings.Contains(before+after, " or ")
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
