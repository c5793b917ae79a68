package secret

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Masker hides secrets, and remembers those that it is told of. It is safe for concurrent use.
// The zero Masker knows no values yet, and a nil one never learns any.
type Masker struct {
	mu    sync.Mutex // keeps two changes of known from crossing
	known atomic.Pointer[[]string]
}

// Hide is Masker.Step without any known values, for a text that will pass through the run's Masker later.
func Hide(text string) string { return (*Masker)(nil).Step(text) }

// HideNamed is Masker.named in the same way.
func HideNamed(name, value string) string { return (*Masker)(nil).named(name, value) }

// Step masks what a person has typed, or an error that may repeat it.
// A variable in a secret's place, as in passcode:${pw}, reveals nothing and is left alone.
func (m *Masker) Step(text string) string { return masked(text, m.FindInStep(text)) }

// FindInStep returns, in order, what Step would mask.
func (m *Masker) FindInStep(text string) []Span {
	return joined(append(written(text, inSteps), m.findKnown(text)...))
}

// Text masks the known values in any text, and the secrets of its URLs.
func (m *Masker) Text(text string) string {
	if !m.mayHoldSecret(text) {
		return text
	}
	return masked(text, joined(append(m.FindInText(text), m.findCut(text)...)))
}

// mayHoldSecret is false only of text that Text leaves as it is.
func (m *Masker) mayHoldSecret(text string) bool {
	return m.mayHoldKnown(text) || strings.Contains(text, "://")
}

// FindInText returns, in order, the whole secrets that Text would mask.
func (m *Masker) FindInText(text string) []Span {
	return joined(append(written(text, inURLs), m.findKnown(text)...))
}

// Known masks only the values that have been learnt.
func (m *Masker) Known(text string) string {
	if !m.mayHoldKnown(text) {
		return text
	}
	return masked(text, joined(append(m.findKnown(text), m.findCut(text)...)))
}

// named masks the value of a header or a field: all of it, if the name suggests a secret.
func (m *Masker) named(name, value string) string {
	if IsName(name) {
		return Mask
	}
	return m.Text(value)
}

func masked(text string, spans []Span) string {
	if len(spans) == 0 {
		return text
	}
	var out strings.Builder
	end := 0
	for _, s := range spans {
		out.WriteString(text[end:s.Start])
		out.WriteString(Mask)
		end = s.End
	}
	return out.String() + text[end:]
}

// LearnFromStep learns the secrets that are written out in a step.
func (m *Masker) LearnFromStep(text string) {
	found := written(text, inSteps)
	if len(found) == 0 {
		return
	}
	m.LearnFromURLs(text)
	ofURLs := written(text, inURLs)
	for _, s := range found {
		value := strings.Trim(text[s.Start:s.End], `'"`)
		// In login:app passcode:app, and in user set app password=app, the name shows anyway.
		isUser := slices.ContainsFunc([]string{"login:", "user set "}, func(label string) bool {
			return strings.Contains(text+" ", label+value+" ") || strings.Contains(text, label+value+"\n")
		})
		if !isUser && !slices.Contains(ofURLs, s) && !strings.Contains(value, "${") {
			m.Learn(value)
		}
	}
}
