package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"stompsh/gateway/broker"
)

// Masker hides the secrets in a message's headers, at any depth.
type Masker struct {
	// IsSecret chooses the fields whose whole values are masked.
	IsSecret func(broker.Field) bool
	// HideIn, if it is set, is applied to every other string.
	HideIn func(text string) string
}

// Table returns a copy of a table, without its secrets.
func (m Masker) Table(t broker.Table) broker.Table {
	masked := slices.Clone(t)
	for i, field := range t {
		if m.IsSecret(field) {
			masked[i].Value = broker.String(Mask)
		} else {
			masked[i].Value = m.value(field.Value)
		}
	}
	return masked
}

func (m Masker) value(value broker.Value) broker.Value {
	switch value := value.(type) {
	case broker.String:
		if m.HideIn != nil {
			return broker.String(m.HideIn(string(value)))
		}
	case broker.Table:
		return m.Table(value)
	case broker.Array:
		masked := slices.Clone(value)
		for i, item := range value {
			masked[i] = m.value(item)
		}
		return masked
	}
	return value
}

// TokenWords splits a header's value into the words that a server might quote, since a token is often
// quoted without its "Bearer". Short words are left out, because they would turn up by chance.
func TokenWords(value, separators string) []string {
	words := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(separators, r) })
	return slices.DeleteFunc(words, func(word string) bool { return len(word) < 4 || word == "Bearer" })
}

// HideWords masks each of the words wherever it stands in a text.
func HideWords(text string, words []string) string {
	for _, word := range words {
		text = strings.ReplaceAll(text, word, Mask)
	}
	return text
}

var secretHeader = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)auth(?:$|[^o]|ori[sz])|cookie|token|jwt|secret|api[_-]?key|pwd|pass(?:word|wd|code|phrase|$|[^a-z])`)
})

// IsSecretHeader reports whether a header's name suggests a password or a token. Authorization and db_pass do, but not author or passenger.
func IsSecretHeader(name string) bool { return secretHeader().MatchString(name) }
