package class

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	"stompsh/shell/internal/text/secret"
)

// repeatEvery brings a student the teacher's questions, and a teacher's machine up to date after it has been away.
const repeatEvery = time.Second

// Reporter tells the teacher how a student is doing. It never makes the lesson wait. A nil Reporter does nothing.
type Reporter struct {
	login   Login
	secrets *secret.Masker
	// changed is signalled when there is something to report, and heard when there may be news.
	changed, heard chan struct{}
	stop           func()

	sending sync.Mutex // guards the next three, and keeps reports in their order. It is taken before mu.
	// password is the student's own once the teacher's machine has taken it, and until then what they gave.
	password string
	isOwn    bool
	// keptRecord is what the student's file has.
	keptRecord []byte

	mu       sync.Mutex // guards the rest
	progress Progress
	lesson   Lesson
	since    time.Time
	news     news
}

// Join starts reporting, until Leave. It calls ask unless a password that it has kept may still be good.
// The answer is the class password, or one of the student's own. Without a Reporter, the error is that of ask.
// With one, it says why the first report did not arrive; the Reporter works all the same.
func Join(login Login, secrets *secret.Masker, ask func() (string, error)) (*Reporter, error) {
	r := &Reporter{
		login:    login,
		secrets:  secrets,
		changed:  make(chan struct{}, 1),
		heard:    make(chan struct{}, 1),
		password: login.kept(),
		isOwn:    true,
		progress: Progress{Joining: true, Record: login.keptRecord()},
		since:    time.Now(),
	}
	ctx := context.Background() // The last report must go out even after a signal.
	err := errRefused
	if r.password != "" {
		err = r.report(ctx)
	}
	if errors.Is(err, errRefused) {
		if r.password, err = ask(); err != nil {
			return nil, err
		}
		r.isOwn = false
		err = r.report(ctx)
	}
	r.news.shutOut = false // The caller tells of this refusal.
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
			_ = r.report(ctx) // The next report makes up for it.
		}
	})
	return r, err
}

// report sends the progress. If the password that the student gave is not their own, it enrols them with one that is made from it.
func (r *Reporter) report(ctx context.Context) error {
	r.sending.Lock()
	defer r.sending.Unlock()
	r.keepRecord()
	password := r.password
	err := r.send(ctx, password)
	if r.isOwn {
		return err
	}
	if errors.Is(err, errRefused) {
		if password, err = r.login.madeFrom(r.password); err == nil {
			err = r.send(ctx, password)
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

// keepRecord writes the student's own copy, if it has changed. After a failure, the next report tries again.
func (r *Reporter) keepRecord() {
	r.mu.Lock()
	text, _ := json.Marshal(r.progress.Record) // It holds only text and numbers.
	r.mu.Unlock()
	if !bytes.Equal(text, r.keptRecord) && r.login.keepRecord(text) == nil {
		r.keptRecord = text
	}
}

func (r *Reporter) send(ctx context.Context, password string) error {
	r.secrets.LearnLogin(r.login.Name, password)
	r.mu.Lock()
	r.progress.Seconds = int(time.Since(r.since).Seconds())
	body, _ := json.Marshal(r.progress) // It holds only text and numbers.
	r.mu.Unlock()
	var reply Reply
	err := r.login.post(ctx, password, ProgressPath, body, &reply)

	r.mu.Lock()
	defer r.mu.Unlock()
	defer signal(r.heard)
	if err != nil {
		r.news.shutOut = r.news.shutOut || r.isOwn && errors.Is(err, errRefused)
		return err
	}
	r.news = news{prediction: reply.Prediction}
	r.progress.Joining = false
	if reply.Record != nil {
		r.progress.merge(*reply.Record)
	}
	return nil
}

func signal(waiter chan<- struct{}) {
	select {
	case waiter <- struct{}{}:
	default:
	}
}

func (r *Reporter) update(change func(*Progress)) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.progress)
	signal(r.changed)
}

// short makes text fit for the teacher's projector.
func (r *Reporter) short(text string) string { return clip(r.secrets.Step(text)) }

// Offer tells of the lessons of a course, before any is begun.
// Its ticks belong to an account of the machine, so they count only if no other student has used that.
func (r *Reporter) Offer(course []Mark) {
	r.update(func(p *Progress) {
		isShared := r.login.sharesAccount()
		for _, m := range course {
			m.Finished = m.Finished && !isShared
			p.mark(m)
		}
	})
}

// Begin says that the student has started a lesson. The calls that follow are about that one.
func (r *Reporter) Begin(l Lesson) {
	r.update(func(p *Progress) {
		r.lesson = l
		p.Lesson = r.short(l.Title)
		p.LessonName = l.Name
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
		p.addWrong(Answer{Question: p.Task, Given: strings.ToLower(r.short(given))})
	})
}

// Leave sends a last report.
func (r *Reporter) Leave() {
	if r != nil {
		r.update(func(p *Progress) {
			p.Task = ""
			p.Leaving = true
		})
		r.stop()
	}
}
