package secret

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"stompsh/gateway/adapter"
	"stompsh/gateway/lazy"
)

// This file finds secrets by their values.

const (
	// minKnown is the length of the shortest value that is looked for. A shorter one would turn up by chance.
	minKnown = 4
	// distinct is the length from which a value is masked even within a longer word.
	distinct = 8
	// maxKnownSize limits a value, in bytes. Of a longer one, only the start is looked for.
	maxKnownSize = 16 << 10
	// maxKnown limits how many are kept. Beyond that the first half stays, which has the logins, and the rest take turns.
	maxKnown = 512
)

// everyday are values that are no secret from anyone. Masking such a word everywhere would only spoil the output.
var everyday = []string{
	"guest", "admin", "test", "user", "password", "secret", "token", "rabbitmq", "true", "false", "null", "none", "bearer", "basic",
}

// Learn has a value masked from now on, wherever it turns up, also in escaped form.
// A token is often quoted without its "Bearer", and a cookie without its name, so those are learnt too.
func (m *Masker) Learn(value string) {
	value = strings.TrimSpace(value[:min(len(value), maxKnownSize)])
	if m == nil || len(value) < minKnown || slices.Contains(m.values(), value) {
		return
	}
	var forms []string
	for _, part := range append(partsOf(value), value) {
		if len(part) >= minKnown && !slices.Contains(everyday, strings.ToLower(part)) {
			forms = append(forms, formsOf(part)...)
		}
	}
	m.add(forms)
}

// LearnWords learns each word of a value, even an everyday one. It is for a masker that reads only a server's answers to a login.
func (m *Masker) LearnWords(value string) {
	words := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" ;=&,", r) })
	words = slices.DeleteFunc(words, func(word string) bool { return len(word) < minKnown || word == "Bearer" })
	m.add(words[:min(len(words), maxKnown)])
}

func (m *Masker) add(forms []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := slices.Clone(m.values())
	for _, form := range forms {
		if !slices.Contains(known, form) {
			known = append(known, form)
		}
	}
	if excess := len(known) - maxKnown; excess > 0 {
		known = slices.Delete(known, maxKnown/2, maxKnown/2+excess)
	}
	m.known.Store(&known)
}

// LearnLogin is Learn for a password. One that is the same as the user's name shows in that anyway.
func (m *Masker) LearnLogin(user, password string) {
	if password != user {
		m.Learn(password)
	}
}

// LearnFromURLs learns the passwords and tokens of the URLs in a text.
func (m *Masker) LearnFromURLs(text string) {
	for _, s := range written(text, inURLs) {
		typed := text[s.Start:s.End]
		if strings.HasSuffix(text[:s.Start], "//"+typed+":") {
			continue // It is the user's name as well.
		}
		m.Learn(typed)
		if plain, err := url.PathUnescape(typed); err == nil {
			m.Learn(plain)
		}
	}
}

// LearnNamed learns a value if its name suggests a secret, and otherwise the secrets of any URL in it.
func (m *Masker) LearnNamed(name, value string) {
	if IsName(name) {
		m.Learn(value)
	} else {
		m.LearnFromURLs(value)
	}
}

func partsOf(value string) (parts []string) {
	if scheme, token, _ := strings.Cut(value, " "); slices.Contains(everyday, strings.ToLower(scheme)) {
		return []string{strings.TrimSpace(token)}
	}
	for pair := range strings.SplitSeq(value, ";") {
		if _, part, _ := strings.Cut(pair, "="); len(part) >= distinct {
			parts = append(parts, strings.TrimSpace(part))
		}
	}
	return parts
}

// formsOf returns a value as it is, and as quotes, JSON, URLs, destinations and the preview of a binary body would have it.
func formsOf(value string) []string {
	quoted := strconv.Quote(value)
	inJSON, _ := json.Marshal(value) // A string always marshals.
	return []string{
		value, quoted[1 : len(quoted)-1], string(inJSON[1 : len(inJSON)-1]),
		url.QueryEscape(value), strings.TrimPrefix(url.UserPassword("", value).String(), ":"), fmt.Sprintf("% x", value),
		adapter.EncodeName(value),
	}
}

func (m *Masker) values() []string {
	if m == nil || m.known.Load() == nil {
		return nil
	}
	return *m.known.Load()
}

// KnowsAny reports whether any value has been learnt.
func (m *Masker) KnowsAny() bool { return len(m.values()) > 0 }

// mayHoldKnown is false only of text in which findKnown and findCut would find nothing.
func (m *Masker) mayHoldKnown(text string) bool {
	values := m.values()
	for _, value := range values {
		if strings.Contains(text, value) {
			return true
		}
	}
	return len(values) > 0 && strings.Contains(text, ellipsis)
}

// findKnown finds the values that have been learnt.
func (m *Masker) findKnown(text string) (found []Span) {
	for _, value := range m.values() {
		for from := 0; ; {
			at := strings.Index(text[from:], value)
			if at < 0 {
				break
			}
			s := Span{from + at, from + at + len(value)}
			if len(value) >= distinct || !isPlainWord(value) || standsAlone(text, s) {
				found = append(found, s)
			}
			from = s.End
		}
	}
	return found
}

// isPlainWord is true of a value that is all letters, or all digits.
func isPlainWord(value string) bool {
	return !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) }) || strings.Trim(value, "0123456789") == ""
}

// escapeAtEnd matches an escape of quotes, JSON or a URL. It ends in a letter or a digit, but is no part of the word after it.
var escapeAtEnd = lazy.Regexp(`(?:\\[abfnrtv]|(?:\\x|%|\\u[[:xdigit:]]{2})[[:xdigit:]]{2})$`)

func standsAlone(text string, s Span) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:s.Start])
	after, _ := utf8.DecodeRuneInString(text[s.End:])
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	return !inWord(after) && (!inWord(before) || escapeAtEnd().MatchString(lastBytes(text[:s.Start])))
}

// ellipsis marks where a text has been shortened.
const ellipsis = "…"

// findCut finds what is left of a known value where a text has been shortened in the middle of it.
func (m *Masker) findCut(text string) (found []Span) {
	for from := 0; m.KnowsAny(); {
		at := strings.Index(text[from:], ellipsis)
		if at < 0 {
			break
		}
		before := strings.TrimRight(text[:from+at], `" `)
		from += at + len(ellipsis)
		for _, value := range m.values() {
			for n := min(len(value), len(before)); n >= minKnown; n-- {
				if strings.HasSuffix(before, value[:n]) {
					found = append(found, Span{len(before) - n, len(before)})
					break
				}
			}
			for n := min(len(value), len(text)-from); n >= minKnown; n-- {
				if strings.HasPrefix(text[from:], value[len(value)-n:]) {
					found = append(found, Span{from, from + n})
					break
				}
			}
		}
	}
	return found
}
