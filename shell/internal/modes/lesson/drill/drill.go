// Package drill makes up questions on routing, near the edges of its rules. It knows no answers: those come from the router.
package drill

import (
	"math/rand/v2"
	"slices"
	"strings"

	"stompsh/shell/internal/lang/syntax"
)

// Subject is what a question is about.
type Subject string

// The subjects.
const (
	Topics  Subject = "topics"
	Headers Subject = "headers"
	Chains  Subject = "chains"
)

// Subjects lists them in the order in which a series without a subject takes them.
var Subjects = []Subject{Topics, Headers, Chains}

// Series is an endless run of questions. The same seed and subject give the same questions on every machine.
type Series struct {
	Seed uint64
	// Subject is empty for all of them in turn.
	Subject Subject
}

// Question asks which queues a message reaches.
type Question struct {
	Subject Subject
	// Setup holds the steps that build the topology on a fresh engine.
	Setup         []string
	Exchange, Key string
	// Headers are written name:value.
	Headers []string
}

// Message returns the message as the arguments of predict or explain.
func (q Question) Message() string {
	return q.Exchange + " " + syntax.Quote(q.Key) + strings.Join(slices.Concat([]string{""}, q.Headers), " -H ")
}

// Question returns one question of the series. They are numbered from 1.
func (s Series) Question(number int) Question {
	m := &maker{Rand: rand.New(rand.NewPCG(s.Seed, uint64(number)))}
	m.Subject = s.Subject
	if s.Subject == "" {
		m.Subject = Subjects[(number-1)%len(Subjects)]
	}
	switch m.Subject {
	case Topics:
		m.topics()
	case Headers:
		m.headers()
	case Chains:
		m.chains()
	}
	return m.Question
}

// maker is a question in the making.
type maker struct {
	*rand.Rand
	Question
}

func (m *maker) step(words ...string) { m.Setup = append(m.Setup, strings.Join(words, " ")) }

func (m *maker) oneIn(n int) bool { return m.IntN(n) == 0 }

func pick[T any](m *maker, from ...T) T { return from[m.IntN(len(from))] }

func shuffled[T any](m *maker, all []T) []T {
	all = slices.Clone(all)
	m.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

// queueNames are short to type, and none of them is a command, which the prompt would run.
var queueNames = []string{"red", "blue", "green", "gold", "pink", "grey"}

// queues declares some queues, and returns their names.
func (m *maker) queues(count int) []string {
	names := shuffled(m, queueNames)[:count]
	for _, name := range names {
		m.step("queue declare", name)
	}
	return names
}
