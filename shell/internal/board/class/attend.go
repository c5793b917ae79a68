package class

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
)

// This file is a student's side of the prediction that is put to the whole class.

// attendance is how the class command finds a student's Reporter.
type attendance struct {
	interp.Hooks
	reporter *Reporter
}

// Attend makes a session that of a student. It must be called again for each new engine.
func (r *Reporter) Attend(s *interp.Session) {
	if r != nil {
		s.Observe(&attendance{reporter: r})
	}
}

// ReporterOf returns the Reporter of a student's session, or nil.
func ReporterOf(s *interp.Session) *Reporter {
	for _, each := range s.Observers() {
		if a, ok := each.(*attendance); ok {
			return a.reporter
		}
	}
	return nil
}

// news is what the teacher's machine has said last.
type news struct {
	prediction *event.Prediction
	// shutOut is true if it has stopped taking a password that it once took.
	shutOut bool
}

const shutOutNote = "the teacher no longer sees your progress, since a password has changed; " +
	"leave, and start stompsh learn --class again, which keeps your record"

// since returns what a student should be told, who knows the earlier news.
func (n news) since(earlier news) []event.Event {
	if n.shutOut && !earlier.shutOut {
		return []event.Event{event.Note{Text: shutOutNote}}
	}
	now, before := n.prediction, earlier.prediction
	if now == nil {
		return nil
	}
	isKnown := before != nil && before.ID == now.ID
	isNewQuestion := !isKnown && now.Stage == event.Asked
	isNewAnswer := isKnown && now.Stage == event.Played && before.Stage != event.Played
	if isNewQuestion || isNewAnswer {
		return ForStudent(*now)
	}
	return nil
}

// ForStudent returns a prediction, with what a student can do about it.
func ForStudent(p event.Prediction) []event.Event {
	switch {
	case p.Stage == event.Asked:
		return []event.Event{p, event.Cue{Text: "type class answer QUEUE…, or class answer none; your lesson stays where it is"}}
	case p.Stage == event.Played && p.Own != "" && p.Own == p.Right:
		return []event.Event{p, event.Feedback{Right: true, Text: "you said " + p.Own}}
	case p.Stage == event.Played && p.Own != "":
		return []event.Event{p, event.Feedback{Text: "you said " + p.Own}}
	}
	return []event.Event{p}
}

// Announce calls tell with each new prediction and its answer, until stop is called. tell must return once its context has ended.
func (r *Reporter) Announce(ctx context.Context, tell func(context.Context, ...event.Event)) (stop func()) {
	if r == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		var told news
		for ctx.Err() == nil {
			latest := r.latest()
			if events := latest.since(told); events != nil {
				tell(ctx, events...)
			}
			told = latest
			select {
			case <-r.heard:
			case <-ctx.Done():
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

func (r *Reporter) latest() news {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.news
}

// Prediction returns the one that is before the class now. It fails if there is none, or if the teacher's machine is away.
func (r *Reporter) Prediction(ctx context.Context) (event.Prediction, error) {
	if err := r.report(ctx); err != nil {
		return event.Prediction{}, err
	}
	if p := r.latest().prediction; p != nil {
		return *p, nil
	}
	return event.Prediction{}, ErrNoPrediction
}

// Answer gives the queues that a student has typed as their answer, and returns that as the class will see it.
func (r *Reporter) Answer(ctx context.Context, words []string) (string, error) {
	// The answer is to the question that the student has been shown, even if the teacher has just put another.
	p := r.latest().prediction
	if p == nil {
		asked, err := r.Prediction(ctx)
		if err != nil {
			return "", err
		}
		p = &asked
	}
	choice := Choice{ID: p.ID, Queues: queuesIn(words, p.Queues)}
	body, _ := json.Marshal(choice) // It holds only text.
	r.sending.Lock()
	defer r.sending.Unlock()
	return AnswerOf(choice.Queues), r.login.post(ctx, r.password, AnswerPath, body, &event.Prediction{})
}

// queuesIn reads an answer such as "eu, audit", "eu and audit", "all" or "none". A queue's own name wins over those words.
func queuesIn(words, known []string) (queues []string) {
	if len(words) == 1 && !slices.Contains(known, words[0]) {
		switch strings.ToLower(words[0]) {
		case noQueue:
			return nil
		case "all":
			return known
		}
	}
	for _, word := range words {
		switch {
		case slices.Contains(known, word):
			queues = append(queues, word)
		case word != "and":
			queues = append(queues, strings.FieldsFunc(word, func(r rune) bool { return r == ',' })...)
		}
	}
	return queues
}
