package class

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"stompsh/shell/internal/secret"
)

// ProgressPath is where a teacher's listener takes reports.
const ProgressPath = "/board/progress"

const (
	reportTimeout = time.Second
	// repeatEvery brings a teacher's machine up to date after it has been away.
	repeatEvery = 10 * time.Second
)

// Reporter tells the teacher how a student is doing. It never makes the lesson wait. A nil Reporter does nothing.
type Reporter struct {
	url, name, password string
	changed             chan struct{}
	stop                func()

	mu       sync.Mutex // guards the rest
	progress Progress
	since    time.Time
}

// Join starts reporting, until Leave. Its error says why the first report did not arrive; the Reporter works all the same.
func Join(url, name, password string) (*Reporter, error) {
	r := &Reporter{
		url:      strings.TrimRight(url, "/") + ProgressPath,
		name:     name,
		password: password,
		changed:  make(chan struct{}, 1),
	}
	left := make(chan struct{})
	var running sync.WaitGroup
	r.stop = func() {
		close(left)
		running.Wait()
	}
	err := r.send()
	running.Go(func() {
		for leaving := false; !leaving; {
			select {
			case <-r.changed:
			case <-time.After(repeatEvery):
			case <-left:
				leaving = true
			}
			_ = r.send() // The next report makes up for it.
		}
	})
	return r, err
}

func (r *Reporter) send() error {
	r.mu.Lock()
	r.progress.Seconds = int(time.Since(r.since).Seconds())
	body, _ := json.Marshal(r.progress) // It holds only text and numbers.
	r.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), reportTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.SetBasicAuth(r.name, r.password)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusNoContent {
		return fmt.Errorf("it answered %s; check the address, the name and the password", response.Status)
	}
	return nil
}

func (r *Reporter) update(change func(*Progress)) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.progress)
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// short makes text fit for the teacher's projector.
func short(text string) string { return fmt.Sprintf("%.120s", secret.Hide(text)) }

// At says where the student is. task is empty between tasks and questions.
// It forgets the last failure, which the teacher would otherwise take to be about the new place.
func (r *Reporter) At(lesson, task string) {
	r.update(func(p *Progress) {
		p.Lesson = short(lesson)
		p.Task = short(task)
		p.Failure = ""
		r.since = time.Now()
	})
}

// Hinted counts a hint, or a look at the solution.
func (r *Reporter) Hinted() { r.update(func(p *Progress) { p.Hints++ }) }

// Failed notes what went wrong last.
func (r *Reporter) Failed(text string) { r.update(func(p *Progress) { p.Failure = short(text) }) }

// Misanswered notes a wrong answer to the current question.
func (r *Reporter) Misanswered(given string) {
	r.update(func(p *Progress) {
		answer := Answer{Question: p.Task, Given: short(strings.ToLower(given))}
		if slices.Contains(p.Wrong, answer) {
			return
		}
		if len(p.Wrong) == maxWrong {
			p.Wrong = p.Wrong[1:]
		}
		p.Wrong = append(p.Wrong, answer)
	})
}

// Leave sends a last report.
func (r *Reporter) Leave() {
	if r != nil {
		r.update(func(p *Progress) { p.Task = "" })
		r.stop()
	}
}
