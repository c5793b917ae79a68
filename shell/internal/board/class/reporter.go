package class

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"stompsh/shell/internal/text/secret"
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
	login   Login
	secrets *secret.Masker
	// password is the student's own once the teacher's machine has taken it, and until then what they gave. Only report uses these.
	password string
	isOwn    bool
	changed  chan struct{}
	stop     func()

	mu       sync.Mutex // guards the rest
	progress Progress
	lesson   Lesson
	since    time.Time
}

// Join starts reporting, until Leave. It calls ask unless a password that it has kept may still be good.
// The answer is the class password, or one of the student's own. Without a Reporter, the error is that of ask.
// With one, it says why the first report did not arrive; the Reporter works all the same.
func Join(login Login, secrets *secret.Masker, ask func() (string, error)) (*Reporter, error) {
	r := &Reporter{login: login, secrets: secrets, password: login.kept(), isOwn: true, changed: make(chan struct{}, 1)}
	err := errRefused
	if r.password != "" {
		err = r.report()
	}
	if errors.Is(err, errRefused) {
		if r.password, err = ask(); err != nil {
			return nil, err
		}
		r.isOwn = false
		err = r.report()
	}
	left := make(chan struct{})
	var running sync.WaitGroup
	r.stop = func() {
		close(left)
		running.Wait()
	}
	running.Go(func() {
		for leaving := false; !leaving; {
			select {
			case <-r.changed:
			case <-time.After(repeatEvery):
			case <-left:
				leaving = true
			}
			_ = r.report() // The next report makes up for it.
		}
	})
	return r, err
}

// report sends the progress. If the password that the student gave is not their own, it enrols them with one that is made from it.
func (r *Reporter) report() error {
	password := r.password
	err := r.send(password)
	if r.isOwn {
		return err
	}
	if errors.Is(err, errRefused) {
		if password, err = r.login.madeFrom(r.password); err == nil {
			err = r.send(password)
		}
	}
	if err != nil {
		return err
	}
	r.password = password
	r.isOwn = true
	_ = r.login.keep(password) // Without the file, the student is asked again next time.
	return nil
}

func (r *Reporter) send(password string) error {
	r.secrets.LearnLogin(r.login.Name, password)
	r.mu.Lock()
	r.progress.Seconds = int(time.Since(r.since).Seconds())
	body, _ := json.Marshal(r.progress) // It holds only text and numbers.
	r.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), reportTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(r.login.URL, "/")+ProgressPath, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.SetBasicAuth(r.login.Name, password)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusUnauthorized {
		return errRefused
	}
	if response.StatusCode != http.StatusNoContent {
		return fmt.Errorf("it answered %s; check the address", response.Status)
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
func (r *Reporter) short(text string) string { return fmt.Sprintf("%.120s", r.secrets.Step(text)) }

// Offer tells of the lessons of a course, before any is begun.
func (r *Reporter) Offer(course []Mark) {
	r.update(func(p *Progress) { p.merge(Record{Lessons: course}) })
}

// Begin says that the student has started a lesson. The calls that follow are about that one.
func (r *Reporter) Begin(l Lesson) {
	r.update(func(p *Progress) {
		r.lesson = l
		p.Lesson = r.short(l.Title)
		p.mark(Mark{Lesson: l, Begun: true})
	})
	r.At("")
}

// At says which task or question the student is at. It is empty between them.
// It forgets the last failure, which the teacher would otherwise take to be about the new place.
func (r *Reporter) At(task string) {
	r.update(func(p *Progress) {
		p.Task = r.short(task)
		p.Failure = ""
		r.since = time.Now()
	})
}

// SawAnswer notes that the student has asked for a solution or an answer, and has been shown it.
func (r *Reporter) SawAnswer() {
	r.update(func(p *Progress) { p.mark(Mark{Lesson: r.lesson, SawAnswer: true}) })
}

// Skipped notes that a task was passed over, which shows its solution.
func (r *Reporter) Skipped() {
	r.update(func(p *Progress) { p.mark(Mark{Lesson: r.lesson, Skipped: true, SawAnswer: true}) })
}

// Finished notes that the student has got to the end of the lesson, with no task skipped.
func (r *Reporter) Finished() {
	r.update(func(p *Progress) { p.mark(Mark{Lesson: r.lesson, Finished: true}) })
}

// Hinted counts a hint, or a look at the solution.
func (r *Reporter) Hinted() { r.update(func(p *Progress) { p.Hints++ }) }

// Failed notes what went wrong last.
func (r *Reporter) Failed(text string) { r.update(func(p *Progress) { p.Failure = r.short(text) }) }

// Misanswered notes a wrong answer to the current question.
func (r *Reporter) Misanswered(given string) {
	r.update(func(p *Progress) {
		answer := Answer{Question: p.Task, Given: strings.ToLower(r.short(given))}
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
